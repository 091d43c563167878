#!/bin/sh
# Clusters 4,000 Fashion-MNIST images by their features. Usage: demo.sh NCE PLOT
set -eu
nce=$1
plot=$2
data=$(dirname "$0")/fashion

cluster() {
    "$nce" cluster "$data/features.npz" -k 4 --head "$data/head.npz" \
        --reference "$data/reference.npz:features" --reference-labels "$data/reference.npz:labels" \
        --class-names "$data/classes.txt" --truth "$data/truth.txt" "$@"
}

echo "Pullovers, coats, sneakers and ankle boots. The labels serve only to count the errors."
echo
cluster --plot "$plot"

printf '\n%-10s %14s %17s\n' method "actual errors" "estimated errors"
for method in nce gmm-diag gmm-iso kmeans; do
    report=$(cluster --method $method)
    actual=$(echo "$report" | sed -n 's/^Actual errors: //p')
    estimated=$(echo "$report" | sed -n 's/^Estimated errors: \([^ ]*\).*/\1/p')
    printf '%-10s %14s %17s\n' $method "$actual" "${estimated:--}"
done
printf '\nThe plot is in %s\n' "$plot"
