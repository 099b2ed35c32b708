/** Says what a search is doing, and has the controls of its replay. */

import { extent } from "d3-array";
import { scaleLinear } from "d3-scale";
import { line } from "d3-shape";
import { figure } from "../../format";
import { Button } from "../../parts/Button";
import { Icon, type IconName } from "../../parts/Icon";
import { Meter } from "../../parts/Meter";
import type { Frame } from "../../protocol";
import { useSession } from "../../state/connection";
import { SPEEDS, useSpeed } from "../../state/playback";
import type { Scene } from "../../state/scene";
import type { Scrub } from "../../state/scrub";

const SLIDING = "Annealing: soft bounds slide to a higher score, and sharpen.";
const [WIDTH, HEIGHT] = [80, 20];

export function Annealing({ scene, scrub }: { scene: Scene; scrub: Scrub | null }) {
  const { results, kernelIsGone } = useSession();
  if (scene.kind === "empty") return <div class="sy-progress" />;
  const objectives = results.rules.find(({ label }) => label === scene.label)?.objectives ?? [];
  const frame = scene.kind === "annealing" ? scene.frame : null;
  const hasReplay = scrub && !kernelIsGone && objectives.length > 0;
  return (
    <div class="sy-progress" data-fresh={scene.kind !== "rule" || scene.justFinished}>
      <span class="sy-gauges">
        {frame ? <Gauges frame={frame} /> : hasReplay && "How it was found"}
      </span>
      {!scrub && frame && <Meter share={Math.min(1, frame.step / frame.steps)} />}
      {hasReplay && <Player scrub={scrub} objectives={objectives} frame={frame} />}
      <span class="sy-reason">{reasonFor(scene)}</span>
    </div>
  );
}

function reasonFor(scene: Exclude<Scene, { kind: "empty" }>): string {
  if (scene.kind === "rule") return scene.rule.provenance;
  if (scene.source === "finishing") return "Fine-tuning: trying small changes to the sharp rule.";
  return scene.source === "finish" ? scene.frame.reason : SLIDING;
}

function Gauges({ frame }: { frame: Frame }) {
  return (
    <>
      {frame.stage === "annealing" ? (
        <abbr title="How blurred the bounds are. The method calls this the temperature.">
          softness {frame.temperature.toFixed(3)}
        </abbr>
      ) : (
        <span>fine-tuning, move {frame.step - frame.steps}</span>
      )}
      <abbr title="How unusual the rule’s rows are, weighed by their number. The search raises it.">
        score {figure(frame.objective)}
      </abbr>
    </>
  );
}

function Player(props: { scrub: Scrub; objectives: number[]; frame: Frame | null }) {
  const { scrub, objectives, frame } = props;
  const { index, playing, seek } = scrub;
  const [speed, setSpeed] = useSpeed();
  const speedText = SPEEDS.get(speed) ?? `${speed}×`;
  const end = objectives.length;
  const x = scaleLinear([0, end], [0, WIDTH]);
  const y = scaleLinear(extent(objectives) as [number, number], [HEIGHT - 3, 3]);
  const curve = line<number>((_, place) => x(place), y).digits(1)(objectives);
  const control = (name: string, icon: IconName, onClick: () => void, disabled = false) => (
    <Button look="small" aria-label={name} title={name} disabled={disabled} onClick={onClick}>
      <Icon name={icon} />
    </Button>
  );
  const slowDown = () => {
    const speeds = [...SPEEDS.keys()];
    setSpeed(speeds[speeds.indexOf(speed) + 1] ?? 1);
    if (playing) seek(index, true);
  };
  return (
    <span class="sy-scrub">
      {control("Previous step", "back", () => seek(index - 1), index === 0)}
      {playing
        ? control("Pause the annealing", "pause", () => seek(index))
        : control("Replay the annealing", "play", () => seek(index < end ? index : 0, true))}
      {control("Next step", "fold", () => seek(index + 1), index >= end)}
      {control("Back to the rule", "end", scrub.leave, index >= end)}
      <span class="sy-track" title="The score, step by step. Drag to go through the search.">
        <svg width={WIDTH} height={HEIGHT} aria-hidden="true">
          <path class="sy-membership" d={`${curve}V${HEIGHT}H0Z`} />
          <path class="sy-membership-edge" d={curve ?? ""} />
          <line x1={x(index)} x2={x(index)} y1={1} y2={HEIGHT - 1} />
        </svg>
        <input
          type="range"
          aria-label="Annealing step"
          aria-valuetext={placeOf(frame)}
          max={end}
          value={index}
          onPointerDown={() => seek(index)}
          onInput={({ currentTarget }) => seek(currentTarget.valueAsNumber)}
        />
      </span>
      <Button
        look="small"
        aria-label={`Replay speed: ${speedText}`}
        title="The speed of replays. Click to slow them down."
        onClick={slowDown}
      >
        {speedText}
      </Button>
    </span>
  );
}

function placeOf(frame: Frame | null): string {
  if (!frame) return "the finished rule";
  const { stage, step, steps, reason } = frame;
  return stage === "finish" ? `move ${step - steps}: ${reason}` : `step ${step} of ${steps}`;
}
