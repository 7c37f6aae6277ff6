name: repo-knowledge
description: Checks a pull request against the repository's committed rules, and annotates its lines.

inputs:
  rules:
    description: The folder that `repo-knowledge export --format rules` wrote.
    default: .repo-knowledge/rules
  strict:
    description: The lowest severity that fails the step (must, should or consider), or `none`.
    default: must
  base:
    description: The revision that the change is compared with. The checkout needs `fetch-depth` 0.
    default: origin/${{ github.base_ref || github.event.repository.default_branch }}

runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        files=(Cargo.toml Cargo.lock core daemon launchd proto shim src systemd tui)
        hash=$(find "${files[@]}" -type f | LC_ALL=C sort | git hash-object --stdin-paths | git hash-object --stdin)
        echo "hash=$hash" >>"$GITHUB_OUTPUT"

    - id: cache
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/repo-knowledge
        key: repo-knowledge-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}

    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        # Here, a toolchain file of the checked repository has no say.
        cd "$GITHUB_ACTION_PATH"
        cargo install --locked --path . --bin repo-knowledge --root "$RUNNER_TEMP/repo-knowledge"

    - shell: bash
      env:
        RULES: ${{ inputs.rules }}
        STRICT: ${{ inputs.strict }}
        BASE: ${{ inputs.base }}
      run: |
        arguments=(--rules "$RULES" --diff "$BASE...HEAD" --format github)
        if [[ $STRICT != none ]]; then arguments+=("--strict=$STRICT"); fi
        "$RUNNER_TEMP/repo-knowledge/bin/repo-knowledge" check "${arguments[@]}"
