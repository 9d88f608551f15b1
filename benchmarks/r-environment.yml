# The peer of benchmarks/regression.py. Optional:
#   micromamba create -y -p ./.r-env -f benchmarks/r-environment.yml
channels:
  - conda-forge
  - nodefaults
dependencies:
  - r-brms
  - r-rstan
  - r-bridgesampling
  - r-bh
  - tbb-devel
