# Gates a plug-in in four shards, and merges their results into one report.
name: kernelgate

on: [push, pull_request]

permissions:
  contents: read

env:
  # The package that `cpack` made, checked in or fetched by an earlier step.
  KERNELGATE_PACKAGE: ./third_party/kernelgate.deb

jobs:
  shard:
    runs-on: ubuntu-latest
    container: debian:12
    strategy:
      fail-fast: false # The merge needs every shard.
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v6
      - run: apt-get update && apt-get install -y build-essential cmake "$KERNELGATE_PACKAGE"
      - run: cmake -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build --parallel
      - name: Run one shard
        run: >
          kernelgate run --adapter build/mylib.so --baseline baseline.json
          --shard ${{ matrix.shard }}/${{ strategy.job-total }}
          --json shard-${{ matrix.shard }}.json
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}.json

  gate:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - uses: actions/checkout@v6
      - run: apt-get update && apt-get install -y "$KERNELGATE_PACKAGE"
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          merge-multiple: true
      - name: Merge the shards
        # Each shard took GITHUB_RUN_ID as its run id, so one of another run is refused.
        run: >
          kernelgate report shard-*.json --run-id "$GITHUB_RUN_ID"
          --html report.html --markdown summary.md
      - run: cat summary.md >> "$GITHUB_STEP_SUMMARY"
        if: ${{ !cancelled() }}
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: report
          path: report.html
