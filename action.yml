name: dual-brain-gate
description: A second model reviews the pull request, and its findings are run before they are believed.
branding:
  icon: git-pull-request
  color: purple

inputs:
  model:
    description: The reviewer, as PROVIDER/NAME. Without one here or in the config, only the built-in checks run.
  api-key:
    description: The reviewer's key.
  base-url:
    description: An OpenAI-compatible server for the reviewer.
  author-model:
    description: The model that wrote the change, where trailers and bot names do not tell.
  depth:
    description: quick or full.
  fail-on:
    description: What blocks; proven, high or never.
  python:
    description: The project's interpreter, where it is not found by itself.
  deadline:
    description: The review's time limit, in seconds.
  on-error:
    description: block fails the job when the status is not_reviewed; warn does not.
    default: block
  on-checked:
    description: block fails the job when only the built-in checks ran, as for a fork; warn does not.
    default: warn
  skip-label:
    description: The label that waives a review.
    default: dual-brain-skip
  pull-request:
    description: For workflow_dispatch, the number of the pull request.
  head-sha:
    description: For workflow_dispatch, the whole id of its head commit.
  workflow:
    description: For a comment, the file name of the workflow that a verdict runs again.
    default: dual-brain-gate.yml
  artifact-name:
    description: The artifact that takes the report, the patch and the tests. Leave it empty for none.
    default: dual-brain-gate
  github-token:
    description: The token that fetches the commits and posts the comments.
    default: ${{ github.token }}
  token-login:
    description: The account that the token posts as. Only its comments count as the gate's own.
    default: github-actions[bot]

outputs:
  status:
    description: skipped, passed, checked, blocked, not_reviewed or error.
    value: ${{ steps.review.outputs.status }}
  folder:
    description: The folder that holds the files below, and report.json.
    value: ${{ steps.review.outputs.folder }}
  report:
    description: The path of report.md.
    value: ${{ steps.review.outputs.report }}
  sarif:
    description: The path of report.sarif.
    value: ${{ steps.review.outputs.sarif }}
  patch:
    description: The path of fix.patch; empty when there is no verified fix.
    value: ${{ steps.review.outputs.patch }}
  tests:
    description: The paths of the reviewer's tests, one a line.
    value: ${{ steps.review.outputs.tests }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.11"
        # The project's own Python stays first on PATH.
        update-environment: false

    # Outside the checkout and with -I, so that no file of the pull request can stand in for a module.
    - id: install
      shell: bash
      working-directory: ${{ github.action_path }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        # This build looks for its library in a hosted runner's tool cache, which a self-hosted one lacks.
        if [[ $PYTHON != /opt/hostedtoolcache/* ]]; then
          export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
          echo "libraries=$LD_LIBRARY_PATH" >>"$GITHUB_OUTPUT"
        fi
        unset PYTHONPATH PYTHONHOME # pip starts the new environment's Python without -I
        "$PYTHON" -I -m venv --without-pip "$RUNNER_TEMP/dual-brain-gate"
        "$PYTHON" -I -m pip --python "$RUNNER_TEMP/dual-brain-gate/bin/python" install \
          --quiet --disable-pip-version-check --no-compile --constraint requirements.lock .

    - id: review
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.github-token }}
        GATE_LIBRARIES: ${{ steps.install.outputs.libraries }}
        GATE_API_KEY: ${{ inputs.api-key }}
        GATE_MODEL: ${{ inputs.model }}
        GATE_BASE_URL: ${{ inputs.base-url }}
        GATE_AUTHOR_MODEL: ${{ inputs.author-model }}
        GATE_DEPTH: ${{ inputs.depth }}
        GATE_FAIL_ON: ${{ inputs.fail-on }}
        GATE_PYTHON: ${{ inputs.python }}
        GATE_DEADLINE: ${{ inputs.deadline }}
        GATE_ON_ERROR: ${{ inputs.on-error }}
        GATE_ON_CHECKED: ${{ inputs.on-checked }}
        GATE_SKIP_LABEL: ${{ inputs.skip-label }}
        GATE_PULL_REQUEST: ${{ inputs.pull-request }}
        GATE_HEAD_SHA: ${{ inputs.head-sha }}
        GATE_WORKFLOW: ${{ inputs.workflow }}
        GATE_TOKEN_LOGIN: ${{ inputs.token-login }}
      run: |
        if [ -n "$GATE_LIBRARIES" ]; then export LD_LIBRARY_PATH="$GATE_LIBRARIES"; fi
        if [ -n "$GATE_API_KEY" ]; then export DUAL_BRAIN_API_KEY="$GATE_API_KEY"; fi
        exec "$RUNNER_TEMP/dual-brain-gate/bin/python" -I -m dual_brain_gate github \
          ${GATE_MODEL:+"--model=$GATE_MODEL"} \
          ${GATE_BASE_URL:+"--base-url=$GATE_BASE_URL"} \
          ${GATE_AUTHOR_MODEL:+"--author-model=$GATE_AUTHOR_MODEL"} \
          ${GATE_DEPTH:+"--depth=$GATE_DEPTH"} \
          ${GATE_FAIL_ON:+"--fail-on=$GATE_FAIL_ON"} \
          ${GATE_PYTHON:+"--python=$GATE_PYTHON"} \
          ${GATE_DEADLINE:+"--deadline=$GATE_DEADLINE"} \
          ${GATE_ON_ERROR:+"--on-error=$GATE_ON_ERROR"} \
          ${GATE_ON_CHECKED:+"--on-checked=$GATE_ON_CHECKED"} \
          ${GATE_PULL_REQUEST:+"--pull-request=$GATE_PULL_REQUEST"} \
          ${GATE_HEAD_SHA:+"--head-sha=$GATE_HEAD_SHA"} \
          ${GATE_WORKFLOW:+"--workflow=$GATE_WORKFLOW"} \
          ${GATE_TOKEN_LOGIN:+"--token-login=$GATE_TOKEN_LOGIN"} \
          "--skip-label=$GATE_SKIP_LABEL"

    - id: artifact
      if: ${{ !cancelled() && steps.review.outputs.folder != '' && inputs.artifact-name != '' }}
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.review.outputs.folder }}
        overwrite: true
