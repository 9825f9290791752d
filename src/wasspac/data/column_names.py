"""What a column's name says about its values: that they name people, or other things."""

import re

_PEOPLE = (
    "patient|subject|subj|participant|person|respondent|volunteer|user|customer|client|student|"
    "pupil|employee|speaker|writer|author|player|donor"
)
_NUMBER = "id|identifier|uuid|guid|no|nr|nbr|num|number|code|key|name|hash"
_PERSON = re.compile(rf"(?:unique |u|id ?)?({_PEOPLE})(?: ?(?:{_NUMBER}))?")
_ID = re.compile(r"(.+ )?(id|uuid|code)|id .+|pid|uid|mrn")


def words_of(name: str) -> str:
    """Split a name into words: `PatientID`, `patient_id` and `Patient id#` give `patient id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def person_in(name: str) -> str | None:
    """Return the word for the people that a column names, if it names people.

    >>> person_in("PatientID"), person_in("subj_no"), person_in("patient_age")
    ('patient', 'subject', None)
    """
    match = _PERSON.fullmatch(words_of(name))
    return ("subject" if match[1] == "subj" else match[1]) if match else None


def is_identifier(name: str) -> bool:
    """Return whether a column is named like `patient`, `store_id` or `zip code`."""
    return bool(person_in(name) or _ID.fullmatch(words_of(name)))
