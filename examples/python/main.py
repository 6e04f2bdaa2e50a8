"""LD_LIBRARY_PATH=../../build python3 main.py"""

import ztrace


def parse(word):
    with ztrace.Zone(stack=True) as zone:
        zone.text(word)
        return int(word)


def complain(word):
    ztrace.message(word, ztrace.WARNING, stack=True)


def sum_line(line):
    with ztrace.Zone("sum a line"):
        numbers = []
        for word in line.split():
            try:
                numbers.append(parse(word))
            except ValueError:
                complain(word)
        with ztrace.Zone("add"):
            return sum(numbers)


for text in "1 2 3", "40 two 2":
    print(sum_line(text))
