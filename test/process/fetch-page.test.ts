import { createServer } from 'node:http';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { giveKeys } from '../../tools/lib/contracts/model';
import { listenOnLoopback } from '../support/loopback';
import { call } from '../support/scripted-model';
import { useSandbox } from '../support/use-sandbox';

async function serve(box, pages) {
  const asked = [];
  const server = createServer((request, response) => {
    asked.push(request.url);
    const [status, headers, body] = pages[request.url] ?? [404, {}, 'No such page'];
    response.writeHead(status, headers);
    if (body === null) response.write('and then nothing');
    else response.end(body);
  });
  box.onDispose(() => server.close().closeAllConnections());
  return { url: await listenOnLoopback(server), asked };
}

const HTML = { 'content-type': 'text/html' };

test('a page is fetched only once the person agrees, and comes as text', async () => {
  const box = await useSandbox();
  const page =
    '<meta charset="latin1"><style>p{}</style><h1>Café</h1><script>x()</script><p>A &amp; <a href="/b">B</a><pre> a\n  b</pre>';
  const site = await serve(box, {
    '/': [302, { location: '/docs' }],
    '/docs': [200, HTML, Buffer.from(page, 'latin1')],
  });
  box.model.script = [call('fetch_page', { url: site.url }), call('fetch_page', { url: `${site.url}/b` })];
  const id = await box.start();
  await box.reaches(id, 'waiting');
  expect(site.asked).toEqual([]);
  await box.answer(id, true, { rule: box.entries(id, 'ask')[0].rule });
  await box.reaches(id, 'idle');
  expect(box.model.results()).toEqual([`Café\n\nA & B [${site.url}/b]\n\n a\n  b`, '[HTTP 404]\nNo such page']);
});

test('fetching is bounded, and stays with the site that was asked for', async () => {
  const box = await useSandbox();
  const other = await serve(box, {});
  const site = await serve(box, {
    '/away': [302, { location: other.url }],
    '/loop': [302, { location: '/loop' }],
    '/huge': [200, { 'content-encoding': 'gzip' }, gzipSync(Buffer.alloc(20_000_000, 'a'))],
    '/deep': [200, HTML, `top${'<div>'.repeat(20_000)}`],
    '/stall': [200, {}, null],
    '/image': [200, { 'content-type': 'image/png' }, 'PNG'],
  });
  const { peer } = await box.bus();
  const fetch = (path, more = {}) => peer.call('fetch_page', { url: site.url + path, ...more });
  expect((await fetch('/away')).text).toContain(`redirects to another site, ${other.url}`);
  expect(other.asked).toEqual([]);
  await expect(fetch('/loop')).rejects.toThrow('more than 5 times');
  expect((await fetch('/huge')).text.slice(2 * 1024 * 1024 - 1)).toMatch(/^a\n\[Only the first/);
  expect((await fetch('/deep')).text).toMatch(/^top/);
  await expect(fetch('/stall', { timeout_seconds: 0.1 })).rejects.toThrow('took over 0.1 s');
  expect(await fetch('/image')).toMatchObject({ isError: true, text: expect.stringContaining('image/png') });
  for (const url of [`file://${box.root}`, 'no url'])
    await expect(peer.call('fetch_page', { url })).rejects.toThrow('Invalid arguments');
});

test("pages come through the person's proxy, the editor's before the environment's", async () => {
  const box = await useSandbox();
  const url = 'http://pages.invalid/';
  const [ofShell, ofEditor] = await Promise.all(
    ['shell', 'editor'].map((name) => serve(box, { [url]: [200, {}, name] })),
  );
  const { peer } = await box.bus();
  const fetch = () =>
    peer.call('fetch_page', { url }, { context: { environment: { http_proxy: ofShell.url, no_proxy: '' } } });
  expect(await fetch()).toEqual({ text: 'shell' });
  await peer.request(giveKeys, { 'http.proxy': ofEditor.url });
  expect(await fetch()).toEqual({ text: 'editor' });
});

test('a page is decoded as a browser would, whatever its Content-Type says', async () => {
  const box = await useSandbox();
  const latin1 = (text) => Buffer.from(text, 'latin1');
  const cases = [
    ['text/html; charset=utf8mb4', '<p>Café', 'Café'],
    ['text', 'Café', 'Café'],
    ['text/html, text/html', '<!DOCTYPE html><p>Café', 'Café'],
    ['application/octet-stream', 'Café', 'Café'],
    ['Text/Plain; Charset="ISO-8859-1"', latin1('Caf\xe9 \x80'), 'Café €'],
    ['text/plain; charset=latin1', Buffer.from('\ufeffCafé', 'utf16le'), 'Café'],
    ['text/plain', '<meta charset=latin1> Café', '<meta charset=latin1> Café'],
    ['text/html; charset=none', latin1('<meta charset=windows-1251>\xe4\xe0'), 'да'],
    ['', latin1('PK\x03\x04\0\0'), expect.stringContaining('is not text')],
  ];
  const site = await serve(
    box,
    Object.fromEntries(cases.map(([type, body], n) => [`/${n}`, [200, { 'content-type': type }, body]])),
  );
  const { peer } = await box.bus();
  const pages = await Promise.all(cases.map((_, n) => peer.call('fetch_page', { url: `${site.url}/${n}` })));
  expect(pages.map(({ text }) => text)).toEqual(cases.map(([, , text]) => text));
});
