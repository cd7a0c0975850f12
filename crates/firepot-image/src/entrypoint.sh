#!/usr/bin/env bash
# Starts a Spark driver or executor, or any other command, as the container's first process.
set -e

# Hadoop cannot log in as a uid that has no name.
if ! id -un &>/dev/null && [[ -w /etc/passwd ]]; then
  echo "spark-$UID:x:$UID:0::$PWD:/bin/bash" >>/etc/passwd
fi

case ${1-} in
  driver)
    exec "$SPARK_HOME/bin/spark-submit" --deploy-mode client \
      --conf "spark.driver.bindAddress=$SPARK_DRIVER_BIND_ADDRESS" \
      --conf "spark.executorEnv.SPARK_DRIVER_POD_IP=$SPARK_DRIVER_BIND_ADDRESS" "${@:2}"
    ;;
  executor)
    # The driver numbers the JVM's options from 0.
    command=("$JAVA_HOME/bin/java")
    for ((number = 0; ; number++)); do
      name=SPARK_JAVA_OPT_$number
      [[ -v $name ]] || break
      command+=("${!name}")
    done
    class_path=
    for entry in "$SPARK_CONF_DIR" "$HADOOP_CONF_DIR" "$SPARK_CLASSPATH" "$SPARK_HOME/jars/*" \
      "$SPARK_EXTRA_CLASSPATH" "$PWD" "$SPARK_DIST_CLASSPATH"; do
      class_path+=${entry:+${class_path:+:}$entry}
    done
    exec "${command[@]}" "-Xms$SPARK_EXECUTOR_MEMORY" "-Xmx$SPARK_EXECUTOR_MEMORY" -cp "$class_path" \
      org.apache.spark.scheduler.cluster.k8s.KubernetesExecutorBackend \
      --app-id "$SPARK_APPLICATION_ID" --executor-id "$SPARK_EXECUTOR_ID" --driver-url "$SPARK_DRIVER_URL" \
      --hostname "$SPARK_EXECUTOR_POD_IP" --podName "$SPARK_EXECUTOR_POD_NAME" \
      --cores "$SPARK_EXECUTOR_CORES" --resourceProfileId "$SPARK_RESOURCE_PROFILE_ID"
    ;;
esac
exec "$@"
