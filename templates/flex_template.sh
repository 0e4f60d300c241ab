#!/usr/bin/env bash
# Builds a Flex Template, or launches a job from one. With DRY_RUN=1 it prints the commands and runs none.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

usage() {
  cat >&2 <<EOF
usage: $0 build mreclat|apriori gs://BUCKET/TEMPLATE.json IMAGE
       $0 launch gs://BUCKET/TEMPLATE.json REGION NAME=VALUE...
EOF
  exit 2
}

call() {
  if [[ ${DRY_RUN:-} ]]; then
    printf '%q ' "$@"
    echo
  else
    "$@"
  fi
}

build() {
  [[ $# == 3 && -f $root/templates/$1_main.py && $2 == gs://* ]] || usage
  local command=$1 template=$2 image=$3
  call docker build --platform linux/amd64 --file "$root/templates/Dockerfile" --tag "$image" \
    --build-arg "COMMAND=$command" --build-arg "IMAGE=$image" "$root"
  call docker push "$image"
  call gcloud dataflow flex-template build "$template" --image "$image" --sdk-language PYTHON \
    --metadata-file "$root/templates/${command}_metadata.json"
}

launch() {
  [[ $# -ge 3 && $1 == gs://* ]] || usage
  local template=$1 region=$2 parameters=() parameter
  for parameter in "${@:3}"; do
    [[ $parameter == [a-z]*=* ]] || usage
    # gcloud would split a JSON list at its commas, unless it is given another separator.
    parameters+=("--parameters=^@@@^$parameter")
  done
  call gcloud dataflow flex-template run "itemsets-$(date +%Y%m%d-%H%M%S)" \
    --template-file-gcs-location "$template" --region "$region" "${parameters[@]}"
  echo "A launch only queues the job. It has succeeded once its output folder holds a new summary.json." >&2
}

case ${1:-} in
  build | launch) "$@" ;;
  *) usage ;;
esac
