# A Jackal played by the MuJoCo stand-in, which answers late, sluggishly and unevenly.
extends: jackal
real:
  backend: standin
  standin:
    delay: 0.18
    lag: 0.25
    dead_band: 0.1
    gain_left: 0.85
    gain_right: 1.05
run:
  compare: true
  episodes: 100
