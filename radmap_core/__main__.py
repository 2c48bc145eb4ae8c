from radmap_core.cli import command

command()
