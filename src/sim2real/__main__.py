from sim2real.cli import app

app(prog_name="sim2real")
