# Applies main to the cluster `prod`. It needs:
# - a runner from which the cluster's `shell` command works. Put it in a runner group that only this workflow
#   and drift.yml may use: otherwise a pull request can name it in a workflow of its own;
# - an environment `prod` that only main may use, with Pulumi's backend: the secret PULUMI_ACCESS_TOKEN,
#   or the variable PULUMI_BACKEND_URL and the secret PULUMI_CONFIG_PASSPHRASE;
# - the stack, made once with `pulumi stack init prod`. Its state remembers which approvals are spent.
name: HBase deploy

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: hbase-deploy-prod
  cancel-in-progress: false

defaults:
  run:
    working-directory: .

jobs:
  up:
    if: github.ref == 'refs/heads/main'
    runs-on: self-hosted
    environment: prod
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: pulumi/actions@v6
      - name: Install
        run: |
          python -m venv --clear "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install -r requirements.txt
          echo "$RUNNER_TEMP/venv/bin" >> "$GITHUB_PATH"
      # Add here each variable that a spec reads with {env: NAME}.
      - run: pulumi up --stack prod --yes --skip-preview --non-interactive
        env:
          PULUMI_ACCESS_TOKEN: ${{ secrets.PULUMI_ACCESS_TOKEN }}
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
