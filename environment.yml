# conda env create -f environment.yml && conda activate funclearn && pip install --no-deps -e .
# pip cannot install an editable project in the same call as hashed requirements.
name: funclearn
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pip:
      - -r requirements.lock
