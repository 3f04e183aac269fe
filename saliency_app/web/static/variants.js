// The Compare tab's regions. A region is a name. In each variant it has one of three states:
// - stored: `state.boxes[key]` has a box of that name, which the user drew or moved;
// - removed: `state.removed[key]` lists the name, so it is not measured there;
// - otherwise, the server follows the first variant's stored box. See compare_tab.py.

// Mirrors `normalise_region_name` in saliency_core/postprocessing/geometry.py.
const getNameKey = (name) => name.normalize("NFKC").toLowerCase().replace(/[\s_-]/g, "");
const isSameName = (first, second) => getNameKey(first) === getNameKey(second);

// Returns the editor data of each displayed variant that the state still includes.
function getIncludedVariants({name, state: {files, choices}}) {
  const variants = [...document.querySelectorAll(`[data-tab=${name}] .variants box-editor`)].map(({data}) => data);
  return variants.filter(({key}) => !choices[`out:${key}`] && files.some((file) => key === file || key.startsWith(`${file}#`)));
}

const hasStoredBox = ({boxes}, key, name) => (boxes[key] ?? []).some((box) => isSameName(box.name, name));
const isStoredInAnyVariant = (store, name) => getIncludedVariants(store).some(({key}) => hasStoredBox(store.state, key, name));

// The displayed boxes can lag the state, so this omits those that have since been stored or removed.
function getFollowedBoxes({state}, {key, boxes}) {
  return boxes.filter(({name, source}) => source && !hasStoredBox(state, key, name)
    && !state.removed[key]?.some((other) => isSameName(other, name)));
}

// Call it after the variant `key` has lost its box for `name`.
function markRegionRemoved(store, key, name) {
  const {removed} = store.state;
  if (isStoredInAnyVariant(store, name)) removed[key] = [...removed[key] ?? [], name];
  else for (const other in removed) removed[other] = removed[other].filter((entry) => !isSameName(entry, name));
}

// Renames the region in every variant. If another region has `name`, the box joins that one instead.
function renameRegion(store, key, box, name) {
  const {state} = store, {boxes, removed, choices} = state, oldName = box.name;
  const isJoining = !isSameName(oldName, name) && isStoredInAnyVariant(store, name);
  const isDuplicate = (boxes[key] ?? []).some((other) => other !== box && isSameName(other.name, oldName));
  if (isJoining || isDuplicate) {
    boxes[key] = [...new Set([...boxes[key] ?? [], Object.assign(box, {name})])];
    return markRegionRemoved(store, key, oldName);
  }
  const rename = (entry) => isSameName(entry, oldName) ? name : entry;
  const displayedBoxes = getIncludedVariants(store).flatMap((variant) => variant.boxes);
  for (const other of [...Object.values(boxes).flat(), ...displayedBoxes]) other.name = rename(other.name);
  for (const other in removed) removed[other] = removed[other].map(rename);
  choices.verdict &&= rename(choices.verdict);
}

// Calls `updateState`, which may drop variants, and stores the boxes that followed those variants.
function retainFollowedBoxes(store, updateState) {
  updateState();
  const variants = getIncludedVariants(store), {boxes} = store.state;
  for (const variant of variants) {
    const orphans = getFollowedBoxes(store, variant).filter(({source}) => !variants.some(({key}) => key === source));
    const copies = orphans.map(({name, x, y, width, height}) => ({name, x, y, width, height}));
    boxes[variant.key] = [...boxes[variant.key] ?? [], ...copies];
  }
}

document.addEventListener("click", ({target}) => {
  const markButton = target.closest?.("button[data-mark-region]");
  markButton?.closest("figure").querySelector("box-editor").addBox(markButton.dataset.markRegion);
  target.closest?.("button[data-add-slot]")?.closest("figure").querySelector("box-editor").addBox();
  const button = target.closest?.("button[data-page-key]");
  if (!button) return;
  const store = TabStore.fromElement(button);
  retainFollowedBoxes(store, () => { store.state.choices[`out:${button.dataset.pageKey}`] = button.value; });
  store.commit();
});
