# `sam build` runs this. The bytecode is not checked against its source, because a zip file changes the timestamps.
build-CoreLayer:
	python3.13 -m pip install -q --no-compile --no-deps --only-binary :all: -r requirements.txt -t "$(ARTIFACTS_DIR)/python"
	cp -R mergemend "$(ARTIFACTS_DIR)/python/"
	cd "$(ARTIFACTS_DIR)/python" && rm -rf bin mergemend/local mergemend/cli mergemend/operate mergemend/__main__.py
	find "$(ARTIFACTS_DIR)" -name __pycache__ -prune -exec rm -r {} +
	python3.13 -m compileall -q -j 0 --invalidation-mode unchecked-hash -d /opt/python "$(ARTIFACTS_DIR)/python"
