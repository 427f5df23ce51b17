"""Which ICD-10 categories one patient could have together, by sex and age.

The ranges are model-written, and no clinician has reviewed them. They err towards allowing.
"""

from collections.abc import Collection
from itertools import product

_SEXES = ("female", "male")
_AGES = ("newborn", "child", "adult", "old")
_PREGNANCY = "A34 F53 N96-N98 O00-O9A Z32-Z37 Z39 Z3A"
_ONLY = (
    ({"female"}, f"{_PREGNANCY} C51-C58 D06 D25-D28 D39 E28 N70-N98 Q50-Q52 Q96-Q97 R87"),
    ({"male"}, "C60-C63 D29 D40 E29 N40-N53 Q53-Q55 Q98 R86"),
    ({"newborn"}, "A33 P00-P96 R95 Z38"),
    ({"adult"}, _PREGNANCY),
    ({"old"}, "F00-F03 G30 H25 R54"),
    (
        {"adult", "old"},
        "C61 F52 G20 I25 J43-J44 J60-J65 K70 M15-M19 N40-N42 N46 N95 Z30-Z31 Z56-Z57",
    ),
    ({"child", "adult", "old"}, "F04-F99 K00-K08 N91-N94 V10-V29 X60-X84 Z55 Z70-Z73"),
)


def groups(codes: Collection[str]) -> list[set[str]]:
    """For each kind of patient, those of `codes` that they could have."""
    found = {patient: set(codes) for patient in product(_SEXES, _AGES)}
    for allowed, ranges in _ONLY:
        spans = [(span[:3], span[-3:]) for span in ranges.split()]
        limited = {code for code in codes if any(a <= code[:3].upper() <= b for a, b in spans)}
        for patient, possible in found.items():
            if allowed.isdisjoint(patient):
                possible -= limited
    return list(found.values())
