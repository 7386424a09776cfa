name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      ASK_AGENT_EDITOR: desktop
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          cache: npm
      - run: npm ci --ignore-scripts
      - name: Allow the sandbox, and start a screen
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qqy bubblewrap xvfb
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          Xvfb :99 -screen 0 1920x1080x24 > /dev/null 2>&1 &
          echo DISPLAY=:99 >> "$GITHUB_ENV"
      - name: Lint and types
        if: runner.os == 'Linux'
        run: npm run lint && npm run typecheck
      - name: The core
        run: npm run ${{ runner.os == 'Windows' && 'test:windows' || 'test:unit' }}
      - name: Desktop VS Code
        if: ${{ !cancelled() }}
        run: npm run test:current
      - uses: actions/upload-artifact@v5
        if: failure()
        with:
          name: failures-${{ matrix.os }}
          include-hidden-files: true
          path: |
            .cache/screenshots
            .cache/logs
