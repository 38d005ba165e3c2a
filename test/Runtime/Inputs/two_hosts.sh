#!/usr/bin/env bash
# two_hosts.sh MPIRUN-ARGUMENTS...: runs one rank here and one on a second "host".
# Start it in new network and UTS namespaces. The second host is another pair of
# them, and a veth pair is the only link. It prints the bytes that crossed.
set -euo pipefail

# mpirun calls this script in place of ssh, with a host and a command.
if [[ -v FAR_PID ]]; then
  exec nsenter --target "$FAR_PID" --net --uts sh -c "${*:2}"
fi

unshare --net --uts sleep 600 &
far=$!
trap 'kill "$far"' EXIT
while [[ $(readlink "/proc/$far/ns/net") == "$(readlink /proc/self/ns/net)" ]]; do sleep 0.01; done

ip link add name near type veth peer name far netns "$far"
set_up() {
  echo "hostname $1 && ip link set lo up && ip address add $2/24 dev $1 && ip link set $1 up"
}
sh -c "$(set_up near 192.0.2.1)"
nsenter --target "$far" --net --uts sh -c "$(set_up far 192.0.2.2)"

FAR_PID=$far mpirun --timeout 300 --bind-to none --host 192.0.2.1,192.0.2.2 -n 2 \
  --mca plm_rsh_agent "$(realpath "$0")" --mca pml ob1 --mca btl self,tcp "$@"
awk '$1 == "near:" { print "received", $2, "bytes" }' /proc/net/dev
