"""Tables and prose of quality control. Only counts appear, never ids or file names."""

import pandas as pd

from brainmoe.data.record import MODALITIES
from brainmoe.preprocess.quality import (
    FAILED,
    FEWEST_FOR_OUTLIERS,
    KEPT,
    NO_LABEL,
    SCREENED,
    UNPAIRED,
    Quality,
)
from brainmoe.report.display import MISSING, SIMULATED, Html, bullets, counted, paragraphs, table
from brainmoe.report.review import Review

_MUST_NOT_FOLLOW_THE_LABEL = {
    "eeg": {"head_model": "Head model"},
    "fmri": {"parcellation": "Parcellation", "repetition_time": "Repetition time (s)"},
}


def notice(review: Review) -> Html:
    return Html(f"<p><strong>{SIMULATED}</strong></p>" if review.quality.simulated else "")


def nothing_extracted(modality: str) -> Html:
    return paragraphs(f"There is no usable {MODALITIES[modality]} recording.")


def summary(review: Review, modality: str) -> Html:
    found, extracted = review.quality.found(modality), review.quality.extracted(modality)
    if found.empty:
        return paragraphs(f"No {MODALITIES[modality]} was given.")
    outcomes = found.outcome.value_counts()
    text = bullets(
        [
            f"Found: {counted(len(found), 'recording')} of {counted(found.person.nunique(), 'participant')}.",
            f"Not processed, for want of a label: {outcomes.get(NO_LABEL, 0):,}.",
            f"Failed: {outcomes.get(FAILED, 0):,}.",
            f"Usable, and shown on this page: {len(extracted):,}.",
        ]
    )
    for name, heading in _MUST_NOT_FOLLOW_THE_LABEL[modality].items():
        if name in extracted and extracted[name].notna().any():
            text += table(_by_class(review, extracted, name, heading))
    return text


def settings_table(review: Review, modality: str) -> Html:
    if not (settings := review.quality.settings.get(modality)):
        return paragraphs(f"No {MODALITIES[modality]} was given.")
    values = ["left out" if value is None else str(value) for value in settings.values()]
    return table(pd.DataFrame({"Setting": list(settings), "Value": values}))


def failure_table(review: Review, modality: str) -> Html:
    found = review.quality.found(modality)
    failed = found[found.outcome == FAILED]
    return table(_by_class(review, failed, "kind", "Cause")) if len(failed) else paragraphs("No recording failed.")


def outlier_table(review: Review, modality: str) -> Html:
    extracted = review.quality.extracted(modality)
    if extracted.empty:
        return nothing_extracted(modality)
    rows = []
    for name, (title, _) in SCREENED[modality].items():
        if len(values := extracted.get(name, pd.Series()).dropna()):
            screened = len(values) >= FEWEST_FOR_OUTLIERS
            flagged = int(is_outlier(extracted, name).sum()) if screened else MISSING
            rows.append(
                (title, len(values), f"{values.median():.3g}", f"{values.min():.3g} to {values.max():.3g}", flagged)
            )
    rule = (
        f"A recording is flagged when it lies over {review.quality.settings['outlier_z']:g} robust standard deviations "
        f"to the bad side of the median. Fewer than {FEWEST_FOR_OUTLIERS} recordings are not screened."
    )
    return table(pd.DataFrame(rows, columns=["Measure", "Recordings", "Median", "Range", "Flagged"])) + paragraphs(rule)


def is_outlier(recordings: pd.DataFrame, measure: str) -> pd.Series:
    return recordings.outlier_in.map(lambda names: measure in names.split())


def flow(quality: Quality) -> pd.DataFrame:
    """People, and recordings by modality, that remain after each step."""
    recordings = quality.recordings
    steps = {
        "Found": (NO_LABEL, FAILED, UNPAIRED, KEPT),
        "With a usable label": (FAILED, UNPAIRED, KEPT),
        "Preprocessed": (UNPAIRED, KEPT),
        "In a record": (KEPT,),
    }
    rows = []
    for step, outcomes in steps.items():
        left = recordings[recordings.outcome.isin(outcomes)]
        counts = {
            f"{MODALITIES[name]} recordings": int((left.modality == name).sum())
            for name in recordings.modality.unique()
        }
        rows.append({"Step": step, "People": left.person.nunique()} | counts)
    return pd.DataFrame(rows)


def label_table(review: Review) -> Html:
    recordings = review.quality.recordings
    people = recordings[recordings.outcome == NO_LABEL].drop_duplicates("person")
    if people.empty:
        return paragraphs("Everyone with a recording has a usable label.")
    return table(people.kind.value_counts().rename_axis("No label, because of").reset_index(name="People"))


def pairing_table(review: Review) -> Html:
    recordings, records = review.quality.recordings, review.quality.records
    if recordings.modality.nunique() < 2:
        return paragraphs("Only one modality was given, so every record has that one.")
    shown = table(_by_class(review, records, "rule", "Records"))
    if len(unpaired := recordings[recordings.outcome == UNPAIRED]):
        shown += table(_by_class(review, unpaired, "pairing", "Recordings left out"))
    reused = recordings[recordings.records.str.contains(" ")].modality.value_counts()
    return shown + paragraphs(
        *(
            f"{MODALITIES[name]} recordings that serve more than one record: {count:,}."
            for name, count in reused.items()
        )
    )


def record_table(review: Review) -> Html:
    records = review.quality.records
    people = _by_class(
        review, records.drop_duplicates("person").assign(modalities="Participants"), "modalities", "Records"
    )
    return table(pd.concat([_by_class(review, records, "modalities", "Records"), people]))


def _by_class(review: Review, rows: pd.DataFrame, column: str, title: str) -> pd.DataFrame:
    counts = pd.crosstab(rows[column], review.classes(rows.label)).rename(columns=str)
    return counts.assign(Total=counts.sum(axis=1)).rename_axis(index=title, columns=None).reset_index()
