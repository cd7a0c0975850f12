#!/usr/bin/env bash
# Runs the image's own entrypoint. For a driver or an executor, that finds firepot's `java`.
here=${0%/*}
if [[ ${FIREPOT_WARM_START-} != false && -f $here/classes.jsa && $JAVA_HOME ]]; then
  for word; do
    if [[ $word == driver || $word == executor ]]; then
      export FIREPOT_JAVA_HOME=$JAVA_HOME JAVA_HOME=$here
      break
    fi
  done
fi
exec "$@"
