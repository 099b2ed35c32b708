import { useEffect, useState } from "preact/hooks";
import { painted } from "../parts/Badge";
import type { Part } from "../protocol";
import { ConnectionContext, type Model, useConnection } from "../state/connection";
import { prefersStillness, usePlayback } from "../state/playback";
import { chooseScene } from "../state/scene";
import { useScrub } from "../state/scrub";
import { Conditions } from "./conditions/Conditions";
import { Density } from "./Density";
import { Failure } from "./Failure";
import { Notes } from "./Notes";
import { Overlaps } from "./overlaps/Overlaps";
import { Plane } from "./Plane";
import { Rows } from "./Rows";
import { RuleList } from "./rules/RuleList";
import { Toolbar } from "./toolbar/Toolbar";

export function Explorer({ model }: { model: Model }) {
  const connection = useConnection(model);
  const { table, results, status, selected, post } = connection;
  const rule = results.rules.find(({ label }) => label === selected) ?? results.rules[0];
  const playback = usePlayback(results.rules, (replays) => post({ type: "watched", replays }));
  const scrub = useScrub(model, rule);

  // A live search holds the stage until the analyst looks at another rule.
  const [following, setFollowing] = useState(!prefersStillness());
  useEffect(() => {
    if (!status.busy) setFollowing(!prefersStillness());
  }, [status.busy]);
  const choose = (label: string) => {
    scrub.leave();
    setFollowing(label === status.search?.label);
    if (results.rules.some((each) => each.label === label)) connection.select(label);
  };

  const followed = following ? status.search : null;
  const unasked = Boolean(playback.current || followed?.live);
  const scene = chooseScene(results, rule, unasked ? playback.current : scrub.moment, followed);
  const parts = model.get("_parts");
  const has = (part: Part) => parts.includes(part);
  const alone = parts.length === 1;
  return (
    <ConnectionContext.Provider value={connection}>
      <section
        class="syflow-explorer"
        aria-label={`Subgroups of ${table.target.name}`}
        data-lm-suppress-shortcuts="true"
        data-scene={scene.kind}
        data-at-rest={!status.busy && !connection.anyPending && !playback.current}
        style={scene.kind === "empty" ? {} : painted(scene.colour)}
        onClickCapture={playback.skip}
      >
        {has("toolbar") && <Toolbar playback={playback} rule={rule} />}
        {(has("rules") || has("density")) && (
          <div class="sy-overview">
            {has("rules") && <RuleList scene={scene} playback={playback} onChoose={choose} />}
            {has("density") && <Density scene={scene} />}
          </div>
        )}
        {has("conditions") && (
          <div class="sy-features">
            <Conditions scene={scene} scrub={unasked ? null : scrub} />
            {table.plane && <Plane sides={table.plane} scene={scene} playback={playback} />}
          </div>
        )}
        {has("overlaps") && <Overlaps alone={alone} />}
        {has("rows") && <Rows rule={rule} alone={alone} />}
        {has("notes") && <Notes alone={alone} />}
        {!has("rules") && !has("density") && <Failure />}
      </section>
    </ConnectionContext.Provider>
  );
}
