# The examples of the Python package, in an environment of their own. docs/python.md explains them.

PYTHON_EXAMPLES := $(TOOLS)/examples

.PHONY: python-examples

python-examples: tools $(PYTHON_EXAMPLES)/ready
	$(PYTHON_EXAMPLES)/bin/python -m pip install --quiet --force-reinstall .
	TOOLS_PYTHON='$(abspath $(PYTHON))' $(PYTHON_EXAMPLES)/bin/python python/tests/check_examples.py --verbose

$(PYTHON_EXAMPLES)/ready: examples/requirements.txt
	python3 -m venv --clear $(PYTHON_EXAMPLES)
	$(PYTHON_EXAMPLES)/bin/python -m pip install --quiet -r $<
	touch $@
