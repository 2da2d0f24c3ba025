"""The frame of the workbench, in a browser."""

from playwright.sync_api import expect
from support.workbench import TOKEN


def test_signing_out_and_in_leads_back_to_the_page(workbench):
    workbench.goto("/nowhere")
    workbench.get_by_role("button", name="Sign out").click()
    workbench.wait_for_url("**/login")
    workbench.goto("/nowhere?x=1")
    workbench.get_by_label("Token").fill("wrong")
    workbench.keyboard.press("Enter")
    expect(workbench.get_by_role("alert")).to_contain_text("not this server's token")
    workbench.get_by_label("Token").fill(TOKEN)
    workbench.keyboard.press("Enter")
    workbench.wait_for_url("**/nowhere?x=1")
    expect(workbench.get_by_role("heading")).to_have_text("This page cannot be shown")


def test_the_chosen_theme_stays(workbench):
    workbench.goto("/nowhere")
    workbench.get_by_label("Switch between light and dark").click()
    workbench.reload()
    expect(workbench.locator("body")).to_have_css("background-color", "rgb(16, 18, 23)")
