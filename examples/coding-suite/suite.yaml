name: coding
description: Small coding tasks with hidden tests, done alone and by delegating.

defaults:
  workspace: ./tasks/{id}/fixture
  # Each solution is kept in here too, since agents are barred from what is hidden. The tests do not use it.
  hidden: ./tasks/{id}/hidden
  checks: [{ command: node --test hidden.test.mjs, timeout: 60 }]
  repeats: 3
  permissionMode: acceptEdits
  allow: ["Bash(node *)"]

variants:
  solo: { maxDepth: 0 }
  delegated:
    maxDepth: 1
    prompt: |
      {prompt}

      Hand the work to children, one for each part that can be done on its own, and then check what they did.

cases:
  # Bugs to fix.
  - id: lru-cache
    prompt: >
      The cache in cache.mjs sometimes drops an entry that was just used, and sometimes drops one when it had room.
      Make it do what its comment says.

  - id: merge-ranges
    prompt: >
      mergeRanges in ranges.mjs gives wrong results for many inputs, and callers find their data changed.
      Make it do what its comment says.

  - id: add-months
    prompt: >
      A plan that starts on 31 January skips its February renewal. Fix billing.mjs: addMonths must stop at the last day
      of a month that is too short, and a plan must renew on its starting day in every month that has that day.

  # Features to add.
  - id: csv-quotes
    prompt: >
      Teach parseCsv in csv.mjs quoted fields, which may hold commas, line breaks and doubled quotes. Rows may end in LF
      or CRLF. A quote that is never closed throws a SyntaxError. Keep what works today.

  - id: map-limit
    prompt: >
      Give mapAsync in map.mjs a third argument, an optional object of options. With its `limit`, at most that many calls
      run at once, and the next starts as soon as any ends. Once a call fails, no more start, and mapAsync rejects with
      that error. By default there is no limit.

  - id: prerelease-order
    prompt: >
      compareVersions in version.mjs knows only versions like 1.2.3. Make it follow the precedence rules of Semantic
      Versioning 2.0.0, for pre-release versions and build metadata too. The input is always a valid version.

  - id: build-order
    prompt: >
      buildOrder in order.mjs overflows the stack on a cycle, and crashes on a package that is not in the graph. Make it
      throw errors with messages like "Cycle: a -> b -> a", which names only the packages on the cycle, from the first
      one reached, and "app needs lib, which is unknown". Keep the order that it gives for sound graphs.

  # Work across several files.
  - id: stale-stock
    prompt: >
      The shop sometimes shows an old stock count after an update has finished. And after a database outage, some
      products keep failing until a restart. Find and fix every cause. Counts must still be cached.

  - id: four-validators
    prompt: >
      isbn.mjs, card.mjs, iban.mjs and date.mjs each hold a function that is not written yet. Write all four as their
      comments say. Each takes a string and returns true or false.

  - id: callbacks-to-promises
    prompt: >
      Make every exported function in this folder return a promise in place of taking a callback, with the same results
      and errors. The store is not ours, so its get method still takes a callback.

  - id: due-dates
    prompt: |
      Add due dates to this todo list.
      - A line may end in " due:YYYY-MM-DD". parseTodo gives that date as the string `due`, or null, and keeps it out of
        the title. Anything else stays in the title.
      - formatTodo writes it back.
      - sortTodos still puts open todos first, and then goes by due date, earliest first and undated last.
      - summarize takes today's date as a second argument, in the same form. If open todos were due before today, it
        adds their number, as in "3 open, 1 done, 2 overdue".
