# Fails when the cluster `prod` differs from main. It only reads, and needs the same runner as deploy.yml.
name: HBase drift

on:
  schedule:
    - cron: "17 6 * * *"
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    working-directory: .

jobs:
  plan:
    if: github.ref == 'refs/heads/main'
    runs-on: self-hosted
    environment: prod
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install
        run: |
          python -m venv --clear "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install -r requirements.txt
          echo "$RUNNER_TEMP/venv/bin" >> "$GITHUB_PATH"
      # Add here each variable that a spec reads with {env: NAME}.
      - run: hbase-tables plan --cluster prod --exit-code --format markdown | tee -a "$GITHUB_STEP_SUMMARY"
        shell: bash
