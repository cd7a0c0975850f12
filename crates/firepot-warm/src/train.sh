#!/usr/bin/env bash
# Runs the workload, and writes the classes that it loaded, and the seeds, to classes.jsa. It does
# all of that in its own folder. The class path may be relative to the current one.
# usage: train.sh JAVA CLASS_PATH JVM_OPTIONS...
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
# No settings, logins or agents of the user's take part.
java=(env -i PATH=/usr/bin:/bin LC_ALL=C.UTF-8 SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_HOSTNAME=localhost
  "$1" "${@:3}" -Xmx1g "-Djava.io.tmpdir=$here" -cp "$2")

"${java[@]}" -XX:TieredStopAtLevel=1 "-XX:DumpLoadedClassList=$here/classes.txt" \
  org.apache.spark.deploy.SparkSubmit --master 'local[2]' --conf spark.ui.port=0 \
  --class org.codehaus.janino.SimpleCompiler spark-internal "$here/Workload.java" Workload "$here/data"
cat "$here/seeds.txt" >>"$here/classes.txt"

# The JVM leaves out the classes of signed jars, and Spark's compiler is in one.
echo jdk.jar.disabledAlgorithms=SHA1,SHA-256,RSA,DSA >"$here/unsigned.security"
"${java[@]}" -Xshare:dump "-Djava.security.properties=$here/unsigned.security" \
  "-XX:SharedClassListFile=$here/classes.txt" "-XX:SharedArchiveFile=$here/classes.jsa"
"${java[@]}" -Xshare:on "-XX:SharedArchiveFile=$here/classes.jsa" -version
