# Plans a pull request offline. It has no secret and cannot write, so a fork's pull request is safe here.
# comment.yml posts the result. Never run this on a runner that can reach a cluster.
name: HBase review

on: pull_request

permissions:
  contents: read

concurrency:
  group: hbase-review-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    working-directory: .

jobs:
  plan:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      # The checkout is the pull request merged into its target, so the first parent is the target.
      - name: Write the plan
        run: |
          hbase-tables plan --base HEAD^1 --format markdown > "$RUNNER_TEMP/plan.md" || test -s "$RUNNER_TEMP/plan.md"
          cat "$RUNNER_TEMP/plan.md" >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: hbase-plan
          path: ${{ runner.temp }}/plan.md
          overwrite: true
          retention-days: 7
      - name: Annotate the specs, and fail where the deploy would
        run: hbase-tables plan --base HEAD^1 --format github
