import raydist


def test_scorer_actors_lead_a_search_to_where_the_dose_changed(endpoint, tmp_path):
    endpoint.models["old"] = lambda call: call.rng.choice(["Give 0.5 g.", "The dose is 500 mg."])
    endpoint.models["new"] = lambda call: f"Give {'5 g' if 'T3' in call.prompt else '500 mg'}."
    rows = [{"question": f"T{t} {n}?", "topic": f"T{t}"} for t in range(6) for n in range(40)]
    options = {"questions": rows, "max_questions": 60, "distance": "meaning", "out": tmp_path}
    models = [*map(endpoint.spec, ("old", "new"))]
    result = raydist.compare(*models, **options)
    assert (result.changes[0].trait, result.changes[0].topic.id) == ("contradicts", "T3")

    again = raydist.compare(*models, fail_on="contradicts", **options)
    assert (again.conflicts, again.calls.made, again.gate.crossed) == (result.conflicts, 0, True)
