name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # As root on Debian, the script installs the browsers and PostgreSQL itself.
    container: python:3.11
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: .ci/run

  oldest:
    runs-on: ubuntu-latest
    container: python:3.11
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: python3 scripts/run.py oldest
