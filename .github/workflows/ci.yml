name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # Lint, types and every suite, with the click-through tests in code-server.
  everything:
    runs-on: ubuntu-latest
    container: node:20-bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      # The container's user does not own the checkout, and one test installs Logos from it by git.
      - run: git config --global --add safe.directory '*'
      - run: bash .ci/run
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: screenshots
          path: test-results

  # The suites that need only Node, and the extension in desktop VS Code.
  desktop:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
          cache: npm
      - run: npm ci
      - run: npm test
      - run: ${{ runner.os == 'Linux' && 'xvfb-run -a' || '' }} npx tsx test/editor/api/run.ts --desktop
        if: ${{ !cancelled() }}

  # On Linux, because a package that is made on Windows loses the executable bit of ripgrep.
  package:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
          cache: npm
      - run: npm ci
      - run: npm run package -- linux-x64 linux-arm64 darwin-x64 darwin-arm64 win32-x64 win32-arm64
      - uses: actions/upload-artifact@v4
        with:
          name: vsix
          path: logos-*.vsix
