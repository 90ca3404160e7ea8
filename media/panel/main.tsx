/** The transcript panel's webview. */
import { printable } from '../../tools/lib/display/format';
import '@vscode/codicons/dist/codicon.css';
import './styles/base.css';
import './styles/rows.css';
import './styles/text.css';
import './styles/composer.css';
import { type JSX, render } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';
import { Children } from './children';
import { Composer } from './composer';
import { post, savedState, saveState, useMessages } from './extension';
import { Find } from './find';
import { Header } from './header';
import type { Overview } from './messages';
import { Announcer, StatusBanner } from './status';
import { Todos } from './todos';
import { Transcript } from './transcript';
import { UsageLine } from './usage';
import { Welcome } from './welcome';

function App(): JSX.Element {
  const [overview, setOverview] = useState<Overview>();
  useMessages((message) => {
    if (message.type === 'overview') setOverview(message.overview);
    if (message.type === 'chosen') saveState({ chosen: message.chosen });
  });
  useLayoutEffect(() => post({ type: 'ready', remembered: savedState }), []);

  return (
    <>
      {overview?.title && (
        <h1 class="session-title" title={overview.title}>
          {printable(overview.title)}
        </h1>
      )}
      <Header overview={overview} />
      <main>
        <Find />
        {overview?.started === false ? <Welcome /> : null}
        <Children.Provider value={overview?.children}>
          <Transcript overview={overview} />
        </Children.Provider>
      </main>
      <footer class="column">
        {overview && <StatusBanner overview={overview} />}
        {overview && <Todos todos={overview.todos} />}
        <Composer overview={overview} />
        <UsageLine overview={overview} />
      </footer>
      <Announcer status={overview?.status} />
    </>
  );
}

render(<App />, document.body.appendChild(Object.assign(document.createElement('div'), { id: 'app' })));
