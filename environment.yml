name: ctxkit
channels:
  - conda-forge
dependencies:
  - python=3.11
  - make
  - pip
  # The same versions as in .venv, so that a write-up verifies byte for byte under either.
  - pip:
      - -c constraints.txt
      - -e .[lab]
