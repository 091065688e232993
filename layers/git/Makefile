build-GitLayer:
	sh build.sh "$(ARTIFACTS_DIR)"
