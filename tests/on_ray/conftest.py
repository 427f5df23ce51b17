import pytest

from raydist.cluster.startup import ray_session


@pytest.fixture(scope="package", autouse=True)
def address():
    """One Ray with Serve for this folder's tests, which studies join and leave running."""
    with ray_session(None):
        import ray
        from ray import serve

        serve.start(proxy_location="Disabled")
        yield ray.get_runtime_context().gcs_address
