"""ermsolve export"""

import argparse

from ermsolve.basics.atomic import check_writable
from ermsolve.basics.text import counted, printable
from ermsolve.cli import options, reading
from ermsolve.programs.formulation import check_model_name, formulate, formulation_names


def add_arguments(parser: argparse.ArgumentParser) -> None:
    reading.add_file_argument(parser)
    parser.add_argument(
        "--output", metavar="MODEL", required=True, help="the file to write, ending in .mps or .lp"
    )
    add_model_arguments(parser)


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--formulation", choices=formulation_names(), help="default: milp")
    options.add_option_argument(
        parser, "an option of the formulation, such as margin=1e-3 or two_way=true"
    )
    reading.add_reading_arguments(parser)
    options.add_class_arguments(parser)


def run(args: argparse.Namespace) -> int:
    check_model_name(args.output)
    check_writable(args.output, inputs=[args.file])
    problem = reading.read_and_describe(args)
    formulation = formulate(problem, args.formulation, **options.keywords(args.option))
    program = formulation.public
    formulation.write(args.output)

    rows, columns = program.matrix.shape
    size = f"{counted(rows, 'constraint')}, {counted(columns, 'variable')}"
    print(f"Wrote {printable(args.output)}: {size}.")
    print(f"The model covers {formulation.scope or 'the whole class'}.")
    # The features' names stay out of the file, where they could be read as keywords or rows.
    if "w" in program.blocks and problem.fallbacks[0].additive():
        for j, feature in enumerate(problem.features):
            print(f"w_{j} is the weight of {printable(feature)}")
    for k, question in enumerate(formulation.questions):
        print(f"points_{k} are those for: {printable(question)}")
    print("To recount a solution: ermsolve decode FILE SOLUTION, with the same flags.")
    return 0
