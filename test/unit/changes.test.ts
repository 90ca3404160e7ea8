import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { countChangedLines } from '../../tools/lib/changes/account';
import { toBytes, toLines } from '../../tools/lib/changes/content';
import { runHistories, SABOTAGE } from '../chaos/undo';
import { MemoryWorkspace } from '../support/memory-workspace';

const seeded = { seed: 16 };
/** One letter a line. */
const text = (letters: string) => [...letters].map((letter) => `${letter}\n`).join('');
const letters = (world, key = 'f') => world.files()[key]?.replaceAll('\n', '');

/** Each step is "WHO:LETTERS". */
function after(first: string, ...steps: string[]) {
  const world = new MemoryWorkspace({ f: text(first) });
  for (const [who, next] of steps.map((step) => step.split(':'))) {
    if (who === 'you') world.byHand({ f: text(next) });
    else world.edit(who, { f: text(next) });
  }
  return world;
}

test('after every undo of a random history, the files and the overlaps are those of the reference', async () => {
  const { failures, totals } = await runHistories(1, 60);
  expect(failures).toEqual([]);
  for (const count of Object.values(totals)) expect(count).toBeGreaterThan(20);
});

test.each(Object.keys(SABOTAGE))('the histories catch a planner that %s', async (mistake) => {
  expect((await runHistories(1, 10, SABOTAGE[mistake])).failures).not.toEqual([]);
});

describe('undo', () => {
  test.each([
    [
      'a line edited twice, reverted by hand, with an edit of yours elsewhere',
      'abcde',
      's:Abcde s:XbcdE you:abYdE',
      'abYde',
    ],
    ['a change of yours on the next line', 'abc', 's:aBc you:aBC', 'abC'],
    ['lines of yours just above and below', 'abc', 's:aBc you:aXBYc', 'aXbYc'],
    ['a hunk that you reverted as you edited the next line', 'abcde', 's:aBcdE you:abCdE', 'abCde'],
    ['a hunk that you reverted in part', 'abcd', 's:aBCd you:abCd', 'abcd'],
    ['your return to its earlier version', 'abc', 's:aBc s:aXc you:aBc', 'abc'],
    ['inserted lines of which you deleted one', 'ab', 's:aXYZb you:aXZb', 'ab'],
    ['a line that you changed after you reverted it', 'abcd', 's:aBcd you:abcd s:abcD you:aYcD', 'aYcd'],
    ['an insertion among equal lines that you took out again', 'mkabxz', 's:mkababxZ you:YkabxZ', 'Ykabxz'],
  ])('finds no overlap in %s', async (_, first, steps, expected) => {
    const world = after(first, ...steps.split(' '));
    await world.undo('s');
    expect(letters(world)).toBe(expected);
  });

  test.each([
    ['the same line', 'abcde', 's:AbcdE you:YbcdE', 'Ybcde', 'abcde'],
    ['a line of yours that it then replaced', 'abc', 's:aBc you:aYc s:aXc', 'aYc', 'abc'],
    ['a line of yours amid its own', 'abc', 's:aXZbC you:aXYZbC', 'aXYZbc', 'abc'],
    ['a block that you deleted around its line', 'abcde', 's:abCde you:ae', 'ae', 'abcde'],
    ['the place where it deleted', 'abc', 's:ac you:aYc', 'aYc', 'abc'],
  ])('stops at %s, and skips or overwrites that hunk alone', async (_, first, steps, skipped, overwritten) => {
    await expect(after(first, ...steps.split(' ')).undo('s')).rejects.toMatchObject({ code: 'Overlap' });
    for (const [onOverlap, expected] of [
      ['skip', skipped],
      ['overwrite', overwritten],
    ]) {
      const world = after(first, ...steps.split(' '));
      await world.undo('s', {}, { onOverlap });
      expect(letters(world)).toBe(expected);
    }
  });

  test('knows its lines again when the session that deleted them is undone', async () => {
    const world = after('ab', 's:aXb', 't:ab');
    await world.undo('t');
    await world.undo('s');
    expect(letters(world)).toBe('ab');
  });

  test('puts neighbouring lines that two sessions deleted back in their order', async () => {
    const world = after('abcd', 's:acd', 't:ad');
    await world.undo('s');
    await world.undo('t');
    expect(letters(world)).toBe('abcd');
  });

  test('keeps every later change to other lines, even neighbouring ones', () => {
    const fate = fc.constantFrom('same', 'same', 'ours', 'theirs', 'ours removed', 'theirs removed');
    return fc.assert(
      fc.asyncProperty(fc.array(fate, { maxLength: 12 }), async (fates) => {
        const version = (...sides: string[]) => ({
          f: fates
            .map((what, index) => {
              if (!sides.some((side) => what.startsWith(side))) return `line ${index}\r\n`;
              return what.endsWith('removed') ? '' : `${what} ${index}\r\n`;
            })
            .join(''),
        });
        // A line that we removed from amid their change has no one place to go back to.
        fc.pre(!/theirs[^,]*,(ours removed,)+theirs/.test(fates.join()));
        const world = new MemoryWorkspace(version());
        world.edit('s', version('ours'));
        world.byHand(version('ours', 'theirs'));
        await world.undo('s');
        expect(world.files()).toEqual(version('theirs'));
      }),
      seeded,
    );
  });

  test('is exact, and so is redo, however often lines repeat', () => {
    const content = fc.string({ unit: fc.constantFrom('a', 'b', '}', '\n', '\n', '\r\n'), maxLength: 30 });
    return fc.assert(
      fc.asyncProperty(
        content,
        fc.array(fc.option(content), { minLength: 1, maxLength: 5 }),
        async (first, versions) => {
          const world = new MemoryWorkspace({ f: first });
          for (const f of versions) world.edit('s', { f });
          const last = world.files();
          const seq = await world.undo('s');
          expect([world.files(), (await world.account('s')).files]).toEqual([{ f: first }, []]);
          if (seq) await world.undo('s', { only: seq });
          expect(world.files()).toEqual(last);
          await world.undo('s');
          expect(world.files()).toEqual({ f: first });
        },
      ),
      { ...seeded, numRuns: 200 },
    );
  });

  test('never joins two lines, and takes a line appended to an open last line for no overlap', async () => {
    const world = new MemoryWorkspace({ f: 'a\nb' });
    world.edit('s', { f: 'a\nB' });
    world.byHand({ f: 'a\nB\nc\n' });
    await world.undo('s');
    expect(world.files().f).toBe('a\nb\nc\n');
  });

  test.each(['latin1', 'utf16le'])('restores the bytes of %s', async (encoding) => {
    const file = (content: string) => Buffer.from(encoding === 'latin1' ? content : `\ufeff${content}\u0a0a`, encoding);
    const world = new MemoryWorkspace({ f: file('é\n-\nb\n') });
    world.edit('s', { f: file('e\n-\nb\n') });
    world.byHand({ f: file('e\n-\nB\n') });
    await world.undo('s');
    expect(world.bytes('f')).toEqual(file('é\n-\nB\n'));
  });
});

test('any bytes survive being cut into lines', () => {
  const bytes = fc.array(fc.constantFrom([0], [10], [13], [0xff, 0xfe], [0xfe, 0xff], [97], [10, 0], [0, 10]), {
    maxLength: 8,
  });
  fc.assert(
    fc.property(
      bytes,
      (parts) => expect(toBytes(toLines(Buffer.from(parts.flat())))).toEqual(Buffer.from(parts.flat())) && true,
    ),
    { ...seeded, numRuns: 1000 },
  );
});

describe('a file keeps its identity', () => {
  const moved = () => {
    const world = new MemoryWorkspace({ old: text('abcde') });
    world.edit('s', { new: text('abcde'), old: null });
    world.edit('s', { new: text('Abcde') });
    return world;
  };

  test('so a move is one change, which either name takes back', async () => {
    for (const key of ['old', 'new']) {
      const world = moved();
      world.byHand({ new: text('AbcdE') });
      const { files } = await world.account('s');
      expect(files).toMatchObject([{ key: 'new', status: 'modified', move: { before: 'old' } }]);
      expect(countChangedLines(files[0].hunks)).toEqual({ added: 1, removed: 1 });
      await world.undo('s', { keys: [key] });
      expect(world.files()).toEqual({ old: text('abcdE') });
    }
  });

  test.each(['skip', 'overwrite'])('and "%s" never displaces a file that has taken its old name', async (onOverlap) => {
    const world = moved();
    world.byHand({ old: text('yours') });
    await expect(world.undo('s')).rejects.toMatchObject({ code: 'Overlap' });
    await world.undo('s', {}, { onOverlap });
    expect(world.files()).toEqual({ old: text('yours'), new: text('abcde') });
  });

  test('when two files trade names, and when a new file takes an old name', async () => {
    const files = { one: text('abc'), two: text('xyz'), three: text('klm') };
    const world = new MemoryWorkspace(files);
    for (const [from, to] of [
      ['one', 'spare'],
      ['two', 'one'],
      ['spare', 'two'],
      ['three', 'four'],
    ]) {
      world.edit('s', { [to]: world.files()[from], [from]: null });
    }
    world.edit('s', { three: text('new') });
    const last = world.files();
    const seq = await world.undo('s');
    expect([world.files(), (await world.account('s')).files]).toEqual([files, []]);
    await world.undo('s', { only: seq });
    expect(world.files()).toEqual(last);
  });

  test('but one that was only recognised by its content is not removed unasked', async () => {
    const world = new MemoryWorkspace();
    world.edit('s', { made: text('abc') });
    world.byHand({ made: null, copy: text('abc') });
    await expect(world.undo('s')).rejects.toMatchObject({ code: 'Overlap' });
  });
});

describe('each hunk has its author', () => {
  test("and another session's edit during a command is not the command's", async () => {
    const world = new MemoryWorkspace({ f: text('abcde') });
    const finish = world.begin('s', 'command');
    const before = await world.disk.stateOf('f');
    world.edit('t', { f: text('Abcde') });
    const [{ after }] = world.byHand({ f: text('AbcdE') });
    finish([{ key: 'f', before, after }]);
    await world.undo('s', { observed: true });
    expect(letters(world)).toBe('Abcde');
  });

  test('even if its result was recorded after later edits, as after a kill', async () => {
    const world = new MemoryWorkspace({ f: text('abcde') });
    const [finish, changes] = [world.begin('s'), world.byHand({ f: text('Abcde') })];
    world.edit('t', { f: text('Xbcde') });
    finish(changes);
    expect((await world.account('s')).files[0].hunks).toMatchObject([{ overlap: { authors: [{ session: 't' }] } }]);
  });

  test('and a file that the person restored after a command is not deleted again', async () => {
    const world = new MemoryWorkspace({ f: text('a'), g: text('kept') });
    world.edit('s', { f: text('A') });
    await world.undo('s', { only: world.edit('s', { g: null }, 'command') });
    await world.undo('s');
    expect(world.files()).toEqual({ f: text('a'), g: text('kept') });
  });
});
