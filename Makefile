PYTHON ?= $(if $(filter Windows_NT,$(OS)),py,python3)
DATA ?= data
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: app dashboard test setup lint benchmark models results check-installs check-snippets check-wheels

# These work in any shell. run.py does the same where there is no make.
app dashboard test setup:
	$(PYTHON) run.py $@

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

check-installs: setup
	$(BIN)/python -m tests.check_installs

check-snippets: setup
	$(BIN)/python -m tests.check_snippets

check-wheels: setup
	$(BIN)/python -m tests.check_wheels

# pysaliency needs an older NumPy than ours, so it gets a folder of its own.
benchmark: setup build/pysaliency
	$(BIN)/python -m benchmarks --data $(DATA) prediction page features filters gaze_speed video_speed static_site advice_speed speedups
	PYTHONPATH=build/pysaliency $(BIN)/python -m benchmarks scoring

build/pysaliency: | setup
	$(BIN)/uv pip install --python $(BIN)/python --target $@ pysaliency==0.2.22 "setuptools<80" "numba>=0.63"

models: setup
	$(call ship,accurate-open,accurate-open)
	$(call ship,accurate,accurate)
	$(call ship,fast,fast)
	$(call train,paper-small)
	$(call train,paper)
	$(call train,paper-finish)
	$(call ship,paper-long,paper)
	$(BIN)/python -m saliency_core.training.gaze --data $(DATA)
	$(BIN)/python -m saliency_core.training.motion --data $(DATA)
	$(BIN)/python -m benchmarks.reference --data $(DATA)
	$(BIN)/python -m benchmarks.fit_ranges --data $(DATA)

train = $(BIN)/saliency train $(1) --data $(DATA) && mkdir -p results/training/$(1) \
  && cp runs/$(1)/curves.csv results/training/$(1)
ship = $(train) && mkdir -p saliency_core/weights/$(2) && cp runs/$(1)/model/* saliency_core/weights/$(2)

MODELS ?= fast accurate accurate-open paper centre spectral-residual itti gbvs aim bms cas
SETS ?= ueyes toronto mit1003 fiwi posters charts osie crowd salicon-part sjtu-tis cat2000-small omron-crops
WITH_VIEWERS ?= $(filter ueyes mit1003 fiwi osie crowd,$(SETS))
WITH_SCANPATHS := fast

results: setup
	set -e; for set in $(SETS); do for model in $(MODELS); do \
	  $(evaluate) --model $$model --name $$model --own-maps --overwrite; done; done
	set -e; for set in $(WITH_VIEWERS); do \
	  $(evaluate) --model human --name human --overwrite; \
	  for model in $(filter $(WITH_SCANPATHS),$(MODELS)); do \
	    $(evaluate) --model $$model --metrics nss --scanpaths; done; done

evaluate = $(BIN)/saliency evaluate $(DATA)/$$set -o results
