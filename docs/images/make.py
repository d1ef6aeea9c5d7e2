"""Make the README's picture with a model of molecules: python docs/images/make.py RUN"""

import io
import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd
from PIL import Image
from playwright.sync_api import sync_playwright

from carnas_nni import explain

DRUGS = {
    "celecoxib": "Cc1ccc(cc1)-c1cc(nn1-c1ccc(cc1)S(N)(=O)=O)C(F)(F)F",
    "diazepam": "CN1C(=O)CN=C(c2ccccc2)c2cc(Cl)ccc12",
    "warfarin": "CC(=O)CC(c1ccccc1)c1c(O)c2ccccc2oc1=O",
    "fluoxetine": "CNCCC(Oc1ccc(cc1)C(F)(F)F)c1ccccc1",
}
STYLE = "body { background: #fff } section { border: 0; padding: 8px } h2, h2 + p, figcaption code { display: none }"

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        found = explain(sys.argv[1], pd.DataFrame(DRUGS.items(), columns=["name", "smiles"]), folder)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 800}, device_scale_factor=1.5)
        page.goto(found.page.as_uri())
        page.add_style_tag(content=STYLE + " .cards { grid-template-columns: repeat(4, 1fr) }")
        page.eval_on_selector_all("strong", "all => all.forEach(one => one.innerText = one.innerText.split(' ')[2])")
        picture = Image.open(io.BytesIO(page.locator("#subgraphs").screenshot())).convert("RGB")
    small = picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3)
    small.save(Path(__file__).with_name("subgraphs.png"), optimize=True)
