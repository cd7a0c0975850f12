#!/usr/bin/env bash
# Spark's preStop hook: asks the executor to hand its blocks over, and waits until it has gone.

for process in /proc/[0-9]*; do
  if [[ $(<"$process/comm") == java ]] && kill -s PWR "${process#/proc/}"; then
    while [[ -e $process ]]; do sleep 1; done
  fi
done 2>/dev/null
