# Checks each pull request, and keeps one comment on it with the change by node.
# A daemon that is started with `--forge` does the same, and then the steps from `check` on can go.
#
# Say where to get the release of flowpin that your daemon runs, under Settings > Secrets and variables > Actions > Variables:
#   FLOWPIN_URL  the address of its wheel or its archive for Linux, and optionally FLOWPIN_SHA256 with that file's digest
#   FLOWPIN_GIT  or else a git URL to compile it from, and optionally FLOWPIN_REV with a commit or a tag
# The job `trials` is off until there is a secret named ANTHROPIC_API_KEY. For its summary to join a daemon's comment,
# also set the variable FLOWPIN_SERVER, and the secret FLOWPIN_TOKEN to an author's token.
# A pull request from a fork may not get variables. To check those too, write the values into the install step.
name: flowpin

on:
  pull_request:
  # A merge queue waits for each required check to run again.
  merge_group:
  # Only a cache that the default branch saved is shared with every pull request.
  push:
    branches: [main, master]

permissions: {}

concurrency:
  group: flowpin-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  # The folder that holds workflows/, from the top of the repository.
  FLOWPIN_PROJECT_PATH: "."

defaults:
  run:
    shell: bash

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write
    outputs:
      binary: ${{ steps.install.outputs.key }}
      has-key: ${{ secrets.ANTHROPIC_API_KEY != '' }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # Versions are computed from the whole history and its tags.
          persist-credentials: false

      - id: cache
        uses: actions/cache/restore@v6
        with:
          path: ${{ runner.temp }}/flowpin
          key: flowpin-${{ runner.os }}-${{ runner.arch }}
          restore-keys: flowpin-${{ runner.os }}-${{ runner.arch }}-

      - id: install
        name: Install flowpin
        env:
          FLOWPIN_URL: ${{ vars.FLOWPIN_URL }}
          FLOWPIN_SHA256: ${{ vars.FLOWPIN_SHA256 }}
          FLOWPIN_GIT: ${{ vars.FLOWPIN_GIT }}
          FLOWPIN_REV: ${{ vars.FLOWPIN_REV }}
        run: |
          root="$RUNNER_TEMP/flowpin"
          if [ -n "${FLOWPIN_URL:-}" ]; then
            file="$RUNNER_TEMP/$(basename "${FLOWPIN_URL%%\?*}")"
            curl --fail --silent --show-error --location --retry 3 --output "$file" "$FLOWPIN_URL"
            [ -z "${FLOWPIN_SHA256:-}" ] || echo "$FLOWPIN_SHA256  $file" | sha256sum --check
            rm -rf "$root" && mkdir "$root"
            case $file in
              *.whl) python3 -m pip install --no-index --target "$root" "$file" ;;
              *) tar -xzf "$file" --strip-components=1 -C "$root" ;;
            esac
          elif [ -n "${FLOWPIN_GIT:-}" ]; then
            # Cargo builds nothing when it has built the cached binary from the same commit.
            [ -f "$root/.crates.toml" ] || rm -rf "$root"
            cargo install --git "$FLOWPIN_GIT" ${FLOWPIN_REV:+--rev "$FLOWPIN_REV"} --locked --root "$root" flowpin
          else
            echo "::error::Set the repository variable FLOWPIN_URL to the address of flowpin's wheel or archive." \
              "For pull requests from forks, write it into .github/workflows/flowpin.yml."
            exit 1
          fi
          echo "$root/bin" >> "$GITHUB_PATH"
          echo "key=flowpin-$RUNNER_OS-$RUNNER_ARCH-$(git hash-object "$root/bin/flowpin")" >> "$GITHUB_OUTPUT"

      - uses: actions/cache/save@v6
        if: steps.install.outputs.key != steps.cache.outputs.cache-matched-key
        with:
          path: ${{ runner.temp }}/flowpin
          key: ${{ steps.install.outputs.key }}

      - id: check
        name: Check the workflows and run the scenarios
        run: flowpin check --format github

      - id: report
        name: Write the report
        if: ${{ !cancelled() && github.event_name == 'pull_request' && steps.install.outcome == 'success' }}
        env:
          BASE_SHA: ${{ github.event.pull_request.base.sha }}
          HEAD_SHA: ${{ github.event.pull_request.head.sha }}
        run: |
          if ! flowpin diff "$BASE_SHA...$HEAD_SHA" --format markdown > "$RUNNER_TEMP/report.md"; then
            echo "flowpin could not report on $HEAD_SHA. The job's log says why." > "$RUNNER_TEMP/report.md"
            exit 1
          fi

      - id: comment
        name: Post the report
        if: ${{ !cancelled() && steps.report.outcome != 'skipped' }}
        env:
          GH_TOKEN: ${{ github.token }}
          PR_NUMBER: ${{ github.event.pull_request.number }}
          IS_FORK: ${{ github.event.pull_request.head.repo.full_name != github.repository }}
        run: |
          # A fork's token can't write comments.
          if [ "$IS_FORK" = true ]; then
            cat "$RUNNER_TEMP/report.md" >> "$GITHUB_STEP_SUMMARY"
            exit 0
          fi
          marker='<!-- flowpin report -->'
          body="$RUNNER_TEMP/comment.md"
          { echo "$marker"; cat "$RUNNER_TEMP/report.md"; } > "$body"
          issues="repos/$GITHUB_REPOSITORY/issues"
          ids=$(gh api "$issues/$PR_NUMBER/comments" --paginate \
            --jq ".[] | select(.user.login == \"github-actions[bot]\" and (.body | startswith(\"$marker\"))) | .id")
          if [ -n "$ids" ]; then
            gh api "$issues/comments/${ids%%$'\n'*}" --method PATCH --field "body=@$body" --silent
          else
            gh api "$issues/$PR_NUMBER/comments" --method POST --field "body=@$body" --silent
          fi

  # The agent has a shell, and so can read its key. A fork gets no secrets, and so no trials.
  trials:
    needs: review
    if: github.event_name == 'pull_request' && needs.review.outputs.has-key == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false

      - uses: actions/cache/restore@v6
        with:
          path: ${{ runner.temp }}/flowpin
          key: ${{ needs.review.outputs.binary }}
          fail-on-cache-miss: true

      - name: Get the runs of earlier pushes
        uses: actions/cache/restore@v6
        with:
          path: ${{ runner.temp }}/trials
          key: trials-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: trials-

      - name: Try the change
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          FLOWPIN_TOKEN: ${{ secrets.FLOWPIN_TOKEN }}
          SERVER: ${{ vars.FLOWPIN_SERVER }}
          BASE_SHA: ${{ github.event.pull_request.base.sha }}
          HEAD_SHA: ${{ github.event.pull_request.head.sha }}
        run: |
          npm install --global @anthropic-ai/claude-code
          "$RUNNER_TEMP/flowpin/bin/flowpin" trial "$BASE_SHA...$HEAD_SHA" --agent claude --allow sh --repeat 5 --jobs 2 \
            --max-time 20m --results "$RUNNER_TEMP/trials" --format markdown ${SERVER:+--server "$SERVER"} \
            -- --permission-mode acceptEdits --allowedTools Bash >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/cache/save@v6
        if: always()
        with:
          path: ${{ runner.temp }}/trials
          key: trials-${{ github.run_id }}-${{ github.run_attempt }}
