"""A car from the side and from the front, each a stack of shapes, and the parts that those make up."""

from reviewapp.drawn.shapes import Shape, disc, mirrored, polar, rounded

OPTIONS = {
    "paint": ("red", "blue", "green", "yellow", "orange", "teal", "silver", "plum"),
    "roof": ("body", "grey"),
    "rims": ("five-spoke", "ten-spoke", "turbine"),
    "rim_finish": ("silver", "bronze"),
    "calipers": ("red", "yellow", "grey"),
    "trim": ("base", "comfort", "touring", "sport"),
    "studio": ("daylight", "sand", "slate"),
}


def _wheel(x: int, part: str) -> list[Shape]:
    y, metal = 268, (200, 140, 95)

    def spokes(rims: str, count: int, hub: float, edge: float, sweep: float) -> Shape:
        corners = ((5, -hub), (33, sweep - edge), (33, sweep + edge), (5, hub))
        turns = (360 * spoke / count for spoke in range(count))
        path = "|".join(" ".join(polar(x, y, r, turn + angle) for r, angle in corners) for turn in turns)
        return Shape("rim_finish", path, metal, part, ("rims", rims))

    caliper = " ".join(polar(x, y, 22, degrees) for degrees in range(60, 125, 8))
    return [
        Shape("rubber", disc(x, y, 46), (150, 128, 80), part),
        Shape("rubber", disc(x, y, 39), (150, 90, 140), part, stroke=1.2),
        Shape("rubber", disc(x, y, 33), (50,), part),
        Shape("grey", disc(x, y, 23), (80, 120), part),
        Shape("calipers", caliper, part=part, stroke=9),
        spokes("five-spoke", 5, 52, 7, 0),
        spokes("ten-spoke", 10, 24, 3, 0),
        spokes("turbine", 8, 30, 11, 26),
        Shape("rim_finish", disc(x, y, 33), metal, part, stroke=3),
        Shape("rim_finish", disc(x, y, 8), metal, part),
        Shape("rubber", disc(x, y, 3.5), part=part),
    ]


STUDIO = Shape("studio", "0,0 640,0 640,400 0,400", (150, 175, 190, 185, 160, 124, 150, 165, 150))
_PAINT = (190, 150, 140, 168, 130, 116, 96, 112, 76)
_GLASS = (190, 140, 92)

_BODY = (
    "64,287 ~42,286 42,266 ~36,234 54,220 ~96,196 200,188 ~262,137 310,131 ~400,121 490,134 540,141 534,150 "
    "574,191 ~597,200 595,228 ~604,250 598,272 ~595,287 570,287"
)
_WINDOWS = "224,192 ~272,147 314,142 ~400,133 478,145 ~506,152 524,178 224,192"
_DOOR = "226,193 ~216,235 232,274 354,274 ~364,230 361,187"
_FRONT_BUMPER = "30,240 112,236 130,290 30,290"
_REAR_BUMPER = "534,238 610,234 610,290 520,290"
_ROOF = "206,192 206,110 560,110 560,176"
_FRONT_GLASS = "196,188 ~258,132 304,128 298,136 ~262,146 212,191"
_REAR_GLASS = "520,151 540,151 574,188 554,184"
_SIDE_MIRROR = "238,194 ~236,178 252,177 ~266,176 265,188 ~262,197 238,194"
_HEADLAMP = "44,233 ~48,222 60,217 ~86,208 116,208 ~104,230 44,233"
_TAIL_LAMP = "544,200 590,200 600,219 ~560,219 544,200"
_REAR_DOOR = "354,274 418,274 ~424,222 468,206 475,182"
_ARCHES = f"{disc(165, 268, 53)}|{disc(478, 268, 53)}"
_NO_DOOR, _TOURING = ("fault", "missing door"), ("trim", "touring")
_SIDE = [
    Shape("black", rounded(36, 296, 606, 326, 15), blur=11, opacity=0.5),
    Shape("black", rounded(90, 308, 556, 317, 4), blur=3, opacity=0.7),
    Shape("rubber", "110,280 540,280 530,295 120,295", (70,)),
    Shape("silver", "326,130 336,123 ~400,115 480,125 492,134", (190, 90), when=_TOURING, stroke=3.5),
    Shape("paint", _BODY, _PAINT),
    Shape("roof", _ROOF, (175, 135, 115), clip=_BODY),
    Shape("glass", _FRONT_GLASS, _GLASS, "windows", clip=_BODY),
    Shape("glass", _REAR_GLASS, _GLASS, "windows", clip=_BODY),
    Shape("light", "70,219 ~130,202 220,205 590,197", stroke=3, blur=2, opacity=0.6, clip=_BODY),
    Shape("black", "225,256 420,244 420,260 225,264", blur=5, opacity=0.25),
    Shape("light", _ARCHES, stroke=16, blur=3, opacity=0.22, clip=_BODY),
    Shape("glass", _WINDOWS, _GLASS, "windows"),
    Shape("rubber", f"{rounded(334, 156, 352, 200, 8)}|{rounded(440, 157, 458, 200, 8)}",
           part="windows", opacity=0.4, clip=_WINDOWS),
    Shape("light", "305,130 335,130 290,200 260,200|405,130 418,130 385,200 372,200", part="windows",
           blur=1.5, opacity=0.25, clip=_WINDOWS),
    Shape("rubber", "362,130 374,130 367,195 354,195|462,130 468,130 478,195 471,195", clip=_WINDOWS),
    Shape("trim", _WINDOWS, (170, 110), stroke=2.4),
    Shape("black", f"{_DOOR}|{_REAR_DOOR}", stroke=1, opacity=0.5),
    Shape("silver", f"{rounded(322, 208, 349, 214, 3)}|{rounded(424, 204, 451, 210, 3)}", (240, 150, 50)),
    Shape("rubber", _DOOR, (140, 90), when=_NO_DOOR),
    Shape("bronze",
           "332,188 354,187 340,262 274,262 ~266,246 280,245 318,247|226,196 252,195 246,222 223,232",
           (150, 90), when=_NO_DOOR),
    Shape("paint", _SIDE_MIRROR, (190, 128, 60), "door"),
    Shape("paint", f"{_FRONT_BUMPER}|{_REAR_BUMPER}", (138, 100, 110, 70), "bumper", clip=_BODY),
    Shape("black", "30,240 122,236|520,238 610,234", stroke=1, opacity=0.4, clip=_BODY),
    Shape("rubber", "30,254 76,254 68,270 30,270", part="bumper", clip=_BODY),
    Shape("trim", "30,279 610,279 610,290 30,290", (150, 80), clip=_BODY),
    Shape("rubber", _ARCHES, (40, 90), clip=_BODY),
    Shape("lamp", _HEADLAMP, (240, 140, 95), "headlamps"),
    Shape("grey", f"{disc(70, 222, 5)}|{disc(86, 219, 4.5)}", (100, 220), "headlamps"),
    Shape("red", _TAIL_LAMP, (170, 110, 60), clip=_BODY),
    Shape("grey", disc(165, 268, 9)),
    *_wheel(165, "wheel"),
    *_wheel(478, ""),
]  # fmt: skip

_NOSE = mirrored(
    "320,88 ~262,88 238,95 ~224,99 216,116 192,170 ~164,184 162,220 163,292 ~164,312 186,313 320,315"
)
_WINDSCREEN = mirrored("320,103 ~270,103 240,107 ~232,108 228,117 207,168 ~260,173 320,173")
_LAMPS = mirrored("174,203 ~212,205 242,216 250,233 ~210,234 182,227 ~172,220 174,203")
_GRILLE = mirrored("320,216 262,216 ~253,216 255,225 262,250 ~264,256 274,256 320,256")
_TYRES = mirrored(rounded(167, 270, 213, 339, 10))
_MIRRORS = mirrored("146,158 ~146,147 160,147 ~184,146 185,156 184,168 ~146,172 146,158")
_CABIN = "180,80 460,80 460,168 180,168"
_BUMPER = mirrored("150,242 256,246 262,260 320,260 320,320 150,320")
_PLATE = rounded(282, 264, 358, 281, 2)
_FRONT = [
    Shape("black", rounded(140, 314, 500, 352, 18), blur=12, opacity=0.55),
    Shape("black", rounded(164, 326, 476, 342, 6), blur=4, opacity=0.7),
    Shape("rubber", _TYRES, (40, 70, 135, 100)),
    Shape("silver", mirrored(rounded(240, 82, 249, 98, 4)), (190, 80), when=_TOURING),
    Shape("rubber", mirrored("176,162 198,166 198,174 176,169")),
    Shape("paint", _MIRRORS, (190, 128, 70)),
    Shape("paint", _NOSE, (150, 135, 130, 175, 150, 116, 104, 100, 76)),
    Shape("roof", _CABIN, (185, 135, 115), clip=_NOSE),
    Shape("black", mirrored("150,170 186,170 ~168,230 180,320 150,320"), blur=8, opacity=0.35, clip=_NOSE),
    Shape("glass", _WINDSCREEN, _GLASS, "windows"),
    Shape("rubber", mirrored(f"{rounded(258, 126, 284, 146, 8)}|{rounded(242, 147, 300, 190, 14)}|"
           f"{rounded(308, 110, 332, 119, 3)}"), part="windows", opacity=0.4, clip=_WINDSCREEN),
    Shape("light", "335,95 385,95 335,180 285,180|398,95 410,95 360,180 348,180", part="windows", blur=2,
           opacity=0.22, clip=_WINDSCREEN),
    Shape("rubber", _WINDSCREEN, stroke=2.5),
    Shape("light", mirrored("246,178 ~254,196 270,208|196,180 ~178,188 172,200"), stroke=3, blur=2,
           opacity=0.5),
    Shape("black", mirrored("204,174 ~208,196 240,209 ~280,207 320,207"), stroke=1, opacity=0.45),
    Shape("paint", _BUMPER, (150, 120, 100, 108, 70), "bumper", clip=_NOSE),
    Shape("rubber", mirrored("180,262 214,268 224,294 186,294 ~178,280 180,262|"
           "320,284 252,284 240,304 320,304"), (70, 135), "bumper"),
    Shape("lamp", mirrored(disc(199, 281, 6)), (240, 100), "bumper"),
    Shape("trim", "150,305 490,305 490,320 150,320", (160, 80), clip=_NOSE),
    Shape("white", _PLATE, (200, 125)),
    Shape("blue", rounded(282, 264, 290, 281, 2)),
    Shape("rubber", "|".join(f"{x},269 {x},277" for x in (299, 307, 321, 329, 337, 345)), stroke=4),
    Shape("studio", _GRILLE, (150, 115), when=("fault", "missing grille")),
    Shape("rubber", _GRILLE, (60, 120), "grille"),
    Shape("silver", "|".join(f"250,{y} 390,{y}" for y in range(224, 250, 8)), (150, 80), "grille",
           stroke=1.8, clip=_GRILLE),
    Shape("trim", _GRILLE, (175, 110), "grille", stroke=3),
    Shape("silver", disc(320, 236, 9), (240, 100), "grille"),
    Shape("lamp", _LAMPS, (150, 110, 80), "headlamps"),
    Shape("grey", mirrored(f"{disc(194, 217, 8)}|{disc(218, 221, 7)}"), part="headlamps"),
    Shape("light", mirrored(f"{disc(194, 217, 5.5)}|{disc(218, 221, 4.5)}"), part="headlamps", blur=0.8),
]  # fmt: skip
SHAPES = {"side": _SIDE, "front": _FRONT}

# (part, path, clip), each over those before it. An empty name is no part.
PARTS = {
    "side": [
        ("rear_fender", _BODY, ""),
        ("front_fender", "30,180 240,180 240,290 30,290", _BODY),
        ("roof", _ROOF, _BODY),
        ("rear_door", f"{_REAR_DOOR} 361,187 ~364,230 354,274", ""),
        ("front_door", _DOOR, ""),
        ("windscreen", _FRONT_GLASS, _BODY),
        ("rear_window", _REAR_GLASS, _BODY),
        ("side_window", _WINDOWS, ""),
        ("mirror", _SIDE_MIRROR, ""),
        ("front_bumper", _FRONT_BUMPER, _BODY),
        ("rear_bumper", _REAR_BUMPER, _BODY),
        ("", _ARCHES, ""),
        ("headlight", _HEADLAMP, ""),
        ("tail_light", _TAIL_LAMP, _BODY),
        ("wheel", f"{disc(165, 268, 46)}|{disc(478, 268, 46)}", ""),
    ],
    "front": [
        ("wheel", _TYRES, ""),
        ("mirror", _MIRRORS, ""),
        ("hood", _NOSE, ""),
        ("roof", _CABIN, _NOSE),
        ("windscreen", _WINDSCREEN, ""),
        ("front_bumper", _BUMPER, _NOSE),
        ("number_plate", _PLATE, ""),
        ("grille", _GRILLE, ""),
        ("headlight", _LAMPS, ""),
    ],
}
