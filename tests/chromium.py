"""Headless Chromium that can reach nothing but this machine."""

import os
import shutil

import pytest

FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--mute-audio"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


def start(profile, monkeypatch):
    """A Selenium driver, to be used as a context manager."""
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    driver_path = shutil.which("chromedriver")
    try:
        from selenium import webdriver
    except ImportError:
        webdriver = None
    if not (browser and driver_path and webdriver):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("needs selenium, and chromium and chromedriver on PATH")
    monkeypatch.setenv("SE_AVOID_STATS", "true")
    monkeypatch.setenv("SE_OFFLINE", "true")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    for flag in *FLAGS, *as_root, f"--user-data-dir={profile}":
        options.add_argument(flag)
    return webdriver.Chrome(options, webdriver.ChromeService(driver_path))
