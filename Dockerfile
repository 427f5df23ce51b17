# The image of every pod in rayjob.yaml. docs/cloud.md has the steps. It has never been built.
FROM rayproject/ray:2.61.0-py311-gpu

# torch and its CUDA are most of the download, so a change to the code leaves their layer alone.
COPY --chown=ray requirements.txt /home/ray/raydist/
WORKDIR /home/ray/raydist
RUN pip install --no-cache-dir --constraint requirements.txt torch

COPY --chown=ray . .
RUN pip install --no-cache-dir --constraint requirements.txt .
