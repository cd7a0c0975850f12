# shellcheck shell=bash disable=SC2154 # the lab's script sets self, node and address
# What the two YARN labs share. Each defines usage, install, configure, start_daemons and
# await_daemons, and ends by calling main.

# shellcheck source=lab/common.sh
source "${self%/*}/common.sh"

readonly hadoop_version=3.5.0 name=${self##*/}
readonly home=$FIREPOT_LAB/$name
readonly state=$home/run
namespace=$(namespace_for "$name")
java_options=(-Xmx1g)

install_hadoop() {
  install_debs iproute2 tini curl python3
  [[ ! -e $home/hadoop-$hadoop_version ]] || return 0
  rm -rf "${home:?}/lib"
  local module modules=()
  for module in common hdfs hdfs-client yarn-client yarn-server-{resourcemanager,nodemanager,timelineservice}; do
    modules+=("org.apache.hadoop:hadoop-$module:$hadoop_version")
  done
  copy_from_maven "$home/lib" "${modules[@]}"
  # The jars lack the web pages that the HDFS daemons insist on finding.
  mkdir -p "$home"/web/webapps/{hdfs,datanode,static}
  touch "$home/hadoop-$hadoop_version"
}

hadoop() { # LOG_LEVEL CLASS ARGS...
  exec java "${java_options[@]}" -XX:+UseSerialGC --add-opens=java.base/java.lang=ALL-UNNAMED \
    -Djava.net.preferIPv4Stack=true -Dlab.level="$1" -Dlog4j.configuration="file:$state/log4j.properties" \
    -cp "$state/conf:$state/classes:$home/lib/*:$home/web" "org.apache.hadoop.$2" "${@:3}"
}

# What a lab's script does when it is called as "hdfs" or "yarn".
client() {
  case ${1-} in
    dfs) hadoop ERROR fs.FsShell "${@:2}" ;;
    dfsadmin) hadoop ERROR hdfs.tools.DFSAdmin "${@:2}" ;;
    haadmin) hadoop ERROR hdfs.tools.DFSHAAdmin "${@:2}" ;;
    fetchdt) hadoop ERROR hdfs.tools.DelegationTokenFetcher "${@:2}" ;;
    application) hadoop ERROR yarn.client.cli.ApplicationCLI "$@" ;;
    logs) hadoop ERROR yarn.client.cli.LogsCLI "${@:2}" ;;
    rmadmin) hadoop ERROR yarn.client.cli.RMAdminCLI "${@:2}" ;;
    *) fail "the lab has no command '${1-}'" ;;
  esac
}

site_file() { # NAME COMMON_LINES, with more KEY=VALUE lines on stdin
  cat <(echo "$2") - | sed -E -e '1i<configuration>' -e '$a</configuration>' \
    -e 's|^([^=]+)=(.*)|<property><name>\1</name><value>\2</value></property>|' >"$state/conf/$1.xml"
}

core_site() {
  site_file core-site "hadoop.tmp.dir=$state/data
hadoop.proxyuser.scheduler.hosts=*
hadoop.proxyuser.scheduler.users=bob"
}

hdfs_site() {
  site_file hdfs-site "dfs.replication=1
dfs.namenode.safemode.extension=0"
}

yarn_site() {
  site_file yarn-site "yarn.nodemanager.hostname=$node
yarn.nodemanager.resource.memory-mb=16384
yarn.nodemanager.resource.cpu-vcores=8
yarn.nodemanager.vmem-check-enabled=false
yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage=100
yarn.nodemanager.log-dirs=$state/log/containers
yarn.nodemanager.remote-app-log-dir=/app-logs
yarn.log-aggregation-enable=${FIREPOT_LAB_LOG_AGGREGATION:-true}"
}

create_state() {
  mkdir -p "$state"/{bin,conf,log}
  # Copies, since the checkout may be moved, or lie in a folder that the node cannot see.
  cp "$self" "${self%/*}"/{common,hadoop}.sh "$state"
  ln -s "../$name" "$state/bin/hdfs"
  ln -s "../$name" "$state/bin/yarn"
  printf '127.0.0.1 localhost\n%s %s %s\n' "$address" "$node" "$(uname -n)" >"$state/hosts"
  : >"$state/resolv.conf"
  cat >"$state/log4j.properties" <<'TEXT'
log4j.rootLogger=${lab.level},console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
TEXT
  site_file capacity-scheduler yarn.scheduler.capacity.maximum-am-resource-percent=0.5 <<TEXT
yarn.scheduler.capacity.root.queues=default,etl
yarn.scheduler.capacity.root.default.capacity=75
yarn.scheduler.capacity.root.default.user-limit-factor=2
yarn.scheduler.capacity.root.etl.capacity=25
yarn.scheduler.capacity.root.etl.maximum-allocation-mb=2048
TEXT
}

# The node itself. It ends when any job that start_daemons began does.
serve() { # FOLDERS_TO_HIDE...
  local folder
  hostname "$node"
  use_lab_names "$state"
  for folder; do
    [[ ! -d $folder ]] || mount -t tmpfs tmpfs "$folder"
  done
  cd "$state" || exit
  start_daemons
  wait -n
}

answers() { # PATTERN CURL_ARGS...
  (inside curl -fs "${@:2}") | grep -Eq "$1"
}

# Users make their own home folders in these, which spares each test a superuser.
create_folders() { # SUPERUSERS_VARIABLE
  (inside env "$1" sh -ec 'hdfs dfs -mkdir /tmp /user /app-logs
    hdfs dfs -chmod 1777 /tmp /user /app-logs; hdfs dfs -chown yarn /app-logs')
}

up() {
  if is_alive "$state" && [[ -e $state/ready ]]; then return; fi
  install
  down
  rm -rf --one-file-system "$state"
  create_state
  configure
  trap down EXIT
  # Spark will not advertise a loopback address, so the node gets a bridge that leads nowhere.
  make_namespace "$namespace" "link add lab0 type bridge" "addr add $address/24 dev lab0" "link set lab0 up"
  local java
  java=$(realpath "$(command -v java)")
  # Containers inherit LANG but not LC_ALL, so they get no locale, as on many real clusters.
  start_node "$state" PATH="${java%/java}:/usr/bin:/bin:/usr/sbin" LC_ALL=C.UTF-8 \
    JAVA_HOME="${java%/bin/java}" HADOOP_HOME="$home" HADOOP_CONF_DIR="$state/conf" \
    ip netns exec "$namespace" "$state/$name" serve /tmp /home "$HOME"
  await_daemons
  touch "$state/ready"
  trap - EXIT
  echo "the $name lab is up; run commands in it with: $0 exec CMD..." >&2
}

inside() {
  is_alive "$state" || fail "the $name lab is down; start it with: $0 up"
  enter "$state" "$namespace" PATH="$state/bin:$PATH" HADOOP_CONF_DIR="$state/conf" "$@"
}

down() {
  stop_node "$state" "$namespace"
}

main() {
  if [[ ${0%/*} == "$state/bin" ]]; then client "$@"; fi
  case ${1-} in
    up | down) alone "$home" "$1" ;;
    exec) (($# > 1)) || usage; inside "${@:2}" ;;
    serve) serve "${@:2}" ;;
    *) usage ;;
  esac
}
