from lrtools.commands import main

main(prog_name="lrtools")
