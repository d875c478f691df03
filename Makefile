# `make run` and `make test` each do all of their own set-up. Options for the server go in ARGS:
#   make run ARGS="--port 8080"
BIN := .venv/bin

.PHONY: run test pin

run:
	@scripts/setup.sh run
	@exec $(BIN)/python manage.py serve --demo $(ARGS)

test:
	@scripts/setup.sh test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=2 --dist=loadfile --no-loadscope-reorder $(ARGS)

# After a change to the dependencies in pyproject.toml.
pin:
	$(BIN)/python scripts/pin.py > constraints.txt.new
	mv constraints.txt.new constraints.txt
