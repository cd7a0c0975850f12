#!/usr/bin/env bash
# Stands in for `java` until Spark's JVM starts, and gives that the class cache.
# shellcheck disable=SC2154 # firepot defines own_* and *_options below
# DEFINITIONS
here=${0%/bin/java} jars=$SPARK_HOME/jars
variables="${JAVA_TOOL_OPTIONS-} ${JDK_JAVA_OPTIONS-} ${_JAVA_OPTIONS-}"
words=("$@") given=$variables at=
for ((index = 0; index < $#; index++)); do
  case ${words[index]} in
    org.apache.spark.*) break ;;
    -cp) at=$((++index)) ;;
    *) given+=" ${words[index]}" ;;
  esac
done

# The launcher only prints a command, which leads back here. It need not search all the jars.
if [[ ${words[index]} == org.apache.spark.launcher.Main && $at ]]; then
  launcher=("$jars"/spark-launcher_*.jar)
  words[at]=${launcher[0]}:${words[at]}
  [[ $given =~ $own_compiler ]] || words=(-XX:TieredStopAtLevel=1 "${words[@]}")
  exec "$FIREPOT_JAVA_HOME/bin/java" "${words[@]}"
fi

if [[ ${words[index]} == org.apache.spark.deploy.SparkSubmit && $at && -d $here/classes ]]; then
  words[index]=PromptSparkSubmit words[at]+=:$here/classes
fi

# Spark's jars may move to the head only past folders that share no name with them.
may_move() {
  local entry entries file names
  names=$'\n'$(<"$here/names")$'\n'
  IFS=: read -ra entries <<<"${words[at]}"
  for entry in "${entries[@]}"; do
    [[ $entry != "$jars"/* ]] || return 0
    [[ ! -f $entry && ($entry != *'*' || ! -d ${entry%'*'}.) ]] || return 1
    for file in "${entry:-.}"/*; do
      [[ $names != *$'\n'"${file##*/}"$'\n'* ]] || return 1
    done
  done
  return 1
}

if [[ $at && ! $given =~ $own_sharing ]] && may_move; then
  mapfile -t trained <"$here/jars"
  first='' ours=()
  for jar in "${trained[@]}"; do
    [[ ! -f $jar ]] || first+=$jar:
  done
  words[at]=$first${words[at]}
  for option in "${cache_options[@]}"; do
    [[ $option == -Xlog* && $variables =~ $own_logging ]] || ours+=("$option")
  done
  words=("${ours[@]}" "${words[@]}")
fi
[[ $given =~ $own_compiler ]] || words=("${compiler_options[@]}" "${words[@]}")
export JAVA_HOME=$FIREPOT_JAVA_HOME
unset FIREPOT_JAVA_HOME
exec "$JAVA_HOME/bin/java" "${words[@]}"
