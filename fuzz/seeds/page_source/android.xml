<?xml version="1.0" encoding="UTF-8"?>
<hierarchy rotation="0" width="1080" height="2400">
<android.widget.FrameLayout package="demo" bounds="[0,0][1080,2400]" displayed="true">
<android.widget.ListView scrollable="true" resource-id="demo:id/list" bounds="[0,100][1080,2000]">
<android.widget.LinearLayout clickable="true" bounds="[0,100][1080,300]">
<android.widget.TextView text="Basil &amp; mint" bounds="[10,110][500,200]"/>
<android.widget.CheckBox checkable="true" checked="false" clickable="true" bounds="[900,110][1000,200]"/>
</android.widget.LinearLayout>
<android.widget.EditText text="abc" hint="Name" password="true" focused="true" bounds="[0,400][1080,500]"/>
<android.widget.SeekBar content-desc="Volume" text="3.0" enabled="false" bounds="[0,600][1080,700]"/>
</android.widget.ListView>
<node class="android.webkit.WebView" bounds="[0,2000][1080,2400]"/>
</android.widget.FrameLayout>
</hierarchy>
