#!/usr/bin/env bash
# Stands in for the entrypoint of Apache's Spark image, in the lab's own Spark images.
set -e

if [[ $1 == driver ]]; then
  set -- "$SPARK_HOME/bin/spark-submit" --conf "spark.driver.bindAddress=$SPARK_DRIVER_BIND_ADDRESS" \
    --deploy-mode client "${@:2}"
elif [[ $1 == executor ]]; then
  mapfile -d '' options < <(env -0 | grep -z ^SPARK_JAVA_OPT_ | sort -z -t_ -k4 -n | cut -z -d= -f2-)
  set -- "$JAVA_HOME/bin/java" "${options[@]}" "-Xmx$SPARK_EXECUTOR_MEMORY" \
    -cp "$SPARK_CONF_DIR:$HADOOP_CONF_DIR:$SPARK_CLASSPATH:$SPARK_HOME/jars/*:$SPARK_DIST_CLASSPATH" \
    org.apache.spark.scheduler.cluster.k8s.KubernetesExecutorBackend \
    --app-id "$SPARK_APPLICATION_ID" --driver-url "$SPARK_DRIVER_URL" --cores "$SPARK_EXECUTOR_CORES" \
    --executor-id "$SPARK_EXECUTOR_ID" --resourceProfileId "$SPARK_RESOURCE_PROFILE_ID" \
    --podName "$SPARK_EXECUTOR_POD_NAME" --hostname "$SPARK_EXECUTOR_POD_IP"
fi
exec tini -s -- "$@"
