import { useEffect, useState } from "preact/hooks";
import { painted } from "../parts/Badge";
import { ConnectionContext, type Model, useConnection } from "../state/connection";
import { prefersStillness, usePlayback } from "../state/playback";
import { chooseScene } from "../state/scene";
import { Conditions } from "./Conditions";
import { Density } from "./Density";
import { Header } from "./Header";
import { Notes } from "./Notes";
import { RuleList } from "./RuleList";

export function Explorer({ model }: { model: Model }) {
  const connection = useConnection(model);
  const { table, results, status, selected } = connection;
  const playback = usePlayback(results.rules, connection.reportWatched);

  // A live search holds the stage until the analyst looks at another rule.
  const [following, setFollowing] = useState(!prefersStillness());
  useEffect(() => {
    if (!status.busy) setFollowing(!prefersStillness());
  }, [status.busy]);
  const choose = (label: string) => {
    setFollowing(label === status.search?.label);
    if (results.rules.some((rule) => rule.label === label)) connection.select(label);
  };

  const scene = chooseScene(results, selected, playback, following ? status.search : null);
  return (
    <ConnectionContext.Provider value={connection}>
      <section
        class="syflow-explorer"
        aria-label={`Subgroups of ${table.target}`}
        data-scene={scene.kind}
        data-at-rest={!status.busy && !connection.anyPending && !playback.current}
        style={scene.kind === "empty" ? {} : painted(scene.colour)}
        onClickCapture={playback.skip}
      >
        <Header playback={playback} />
        <div class="sy-overview">
          <RuleList scene={scene} playback={playback} onChoose={choose} />
          <Density scene={scene} />
        </div>
        <Conditions scene={scene} />
        <Notes />
      </section>
    </ConnectionContext.Provider>
  );
}
