# shellcheck shell=bash
# What the lab's scripts share: installing, and running daemons in namespaces of their own.

FIREPOT_LAB=$(realpath -m "${FIREPOT_LAB:-/var/tmp/firepot-lab}")
export FIREPOT_LAB PATH=$PATH:/usr/sbin:/sbin

fail() {
  echo "error: $*" >&2
  exit 1
}

# Named after the lab's folder, so that two labs can share a machine.
namespace_for() {
  echo "firepot-$1-$(sha256sum <<<"$FIREPOT_LAB" | cut -c1-6)"
}

install_debs() {
  local package missing=()
  for package; do
    dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null | grep -qx installed || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  apt-get -qq update
  DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install \
    --no-install-recommends "${missing[@]}" >/dev/null
}

copy_from_maven() { # FOLDER GROUP:ARTIFACT:VERSION...
  local pom
  pom=$(mktemp)
  {
    echo '<project><modelVersion>4.0.0</modelVersion><groupId>lab</groupId>'
    echo '<artifactId>lab</artifactId><version>1</version><dependencies>'
    printf '%s\n' "${@:2}" | sed -E \
      's|(.*):(.*):(.*)|<dependency><groupId>\1</groupId><artifactId>\2</artifactId><version>\3</version></dependency>|'
    echo '</dependencies></project>'
  } >"$pom"
  mvn -q -B -f "$pom" org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies \
    -DincludeScope=runtime -DoutputDirectory="$1" >&2
  rm "$pom"
}

# Runs a function as root, and never two at once for one folder.
alone() { # FOLDER FUNCTION ARGS...
  ((EUID == 0)) || fail "the lab needs root; use a throwaway container or virtual machine"
  case $FIREPOT_LAB/ in
    /tmp/* | /home/* | "$HOME"/* | *[[:space:]]*) fail "the lab's node could not see $FIREPOT_LAB; set FIREPOT_LAB" ;;
  esac
  umask 022
  mkdir -p "$1"
  exec 9>"$1/lock"
  flock 9
  "${@:2}"
}

make_namespace() { # NAME IP_COMMANDS...
  ip netns add "$1"
  printf '%s\n' "link set lo up" "${@:2}" | ip -n "$1" -batch -
}

use_lab_names() { # STATE
  mount --bind "$1/hosts" /etc/hosts
  mount --bind "$1/resolv.conf" /etc/resolv.conf
  [[ ! -e $1/krb5.conf ]] || mount --bind "$1/krb5.conf" /etc/krb5.conf
}

process_start_time() {
  cut -d' ' -f22 "/proc/$1/stat" 2>/dev/null
}

# The node has its own process namespace, so ending its init ends every daemon and container.
start_node() { # STATE VARIABLES... COMMAND...
  setsid unshare --pid --fork --kill-child --mount-proc --uts \
    tini -- env -i FIREPOT_LAB="$FIREPOT_LAB" "${@:2}" </dev/null &>"$1/log/node.log" 9>&- &
  echo "$! $(process_start_time $!)" >"$1/pid"
  disown
}

is_alive() { # STATE
  local pid started
  # The start time tells the node from a later process with the same id.
  [[ -s $1/pid ]] && read -r pid started <"$1/pid" &&
    [[ -e /proc/$pid/exe && $(process_start_time "$pid") == "$started" ]]
}

stop_node() { # STATE NAMESPACE
  local pid init deadline=$((SECONDS + 60))
  if is_alive "$1"; then
    read -r pid _ <"$1/pid"
    init=$(ps -o pid= --ppid "$pid" || echo "$pid")
    kill -KILL "${init// /}"
    while is_alive "$1"; do
      ((SECONDS < deadline)) || fail "process $pid of the lab did not end"
      sleep 0.2
    done
  fi
  rm -f "$1"/{pid,ready}
  [[ ! -e /run/netns/$2 ]] || ip netns delete "$2"
}

await() { # STATE WHAT COMMAND...
  local deadline=$((SECONDS + 240))
  until "${@:3}" &>/dev/null; do
    if ((SECONDS > deadline)) || ! is_alive "$1"; then
      tail -n 5 "$1"/log/*.log | cut -c1-300 >&2
      fail "$2 did not start; see $1/log"
    fi
    sleep 0.3
  done
}

# Replaces this shell with a command in the lab's network. The mounts are its own.
# A shell in the background ignores SIGINT, which tests must be able to send.
enter() { # STATE NAMESPACE VARIABLES... COMMAND...
  exec ip netns exec "$2" bash -ec "$(declare -f use_lab_names); use_lab_names \"\$0\"; exec \"\$@\"" "$1" \
    env --default-signal -u http_proxy -u https_proxy -u all_proxy -u HTTP_PROXY -u HTTPS_PROXY -u ALL_PROXY "${@:3}"
}

# Brings a lab up until this shell ends. One that is up already stays up.
need_lab() { # NAME
  if ! is_alive "$FIREPOT_LAB/$1/run"; then
    # shellcheck disable=SC2064 # the name is known now
    trap "lab/$1 down" EXIT
    "lab/$1" up
  fi
}
