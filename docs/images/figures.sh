#!/bin/sh
# Draws Figures 5 to 8 of Correa & Bareinboim (2025) into this folder.
# derivation.png is the first example of the guide to pictures as a PDF, cut by
#   pdftoppm -png -singlefile -r 200 -x 110 -y 110 -W 1440 -H 1110
set -e
cd "$(dirname "$0")"
ctfcalc draw "Y_{x,w}, W_{x'} _||_ X | Z_{x'}" -g "Z -> X -> W -> Y; Z -> Y" --network kplet -o figure-5a.svg
ctfcalc draw "Y_{x,w}, W_{x'} _||_ X | Z_{x'}" -g "Z -> X -> W -> Y; Z -> Y" --network kplet-excluded -o figure-5b.svg
ctfcalc draw "Y_{x,w}, W_{x'} _||_ X | Z_{x'}" -g "Z -> X -> W -> Y; Z -> Y" -o figure-5c.svg
ctfcalc draw -g "W -> Z -> Y; X -> Y; Z <-> X" -o figure-6a.svg
ctfcalc draw "Y_{x,w} _||_ X | Z, W" -g "W -> Z -> Y; X -> Y; Z <-> X" -o figure-6b.svg
ctfcalc draw "Y_{x,z} _||_ X | Z" -g "Z -> X -> Y; Z -> Y" -o figure-7a.svg
ctfcalc draw -g "X -> W -> Y; X -> Y; X <-> W" -o figure-7b.svg
ctfcalc draw "Y_{x',w} _||_ W_x, W_{x'}" -g "X -> W -> Y; X -> Y; X <-> W" -o figure-8a.svg
ctfcalc draw "Y_{x',w} _||_ X | W_{x'}" -g "X -> W -> Y; X -> Y; X <-> W" -o figure-8b.svg
ctfcalc draw "Y_x _||_ X | W_x" -g "X -> W -> Y; X -> Y; X <-> W" -o figure-8c.svg
